#pragma once

#include "tenon/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

// The pool of the binary that this is linked into. It starts threads as jobs need them and ends
// them when the binary is unloaded. A caller that finds it busy runs its tasks alone.
extern const tenon_executor tenon_pool;

// The processors that the affinity mask and the cgroup's quota allowed when first asked.
int32_t tenon_available_threads(void);

// The tightest CPU quota, rounded up to whole processors, among the cgroups that the file
// `membership` lists and their ancestors, which are mounted under `mount`. 0 if there is none.
int64_t tenon_cgroup_quota(const char *membership, const char *mount);

#ifdef __cplusplus
}
#endif
