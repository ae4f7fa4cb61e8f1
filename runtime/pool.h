#pragma once

#include "tenon/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

// The pool of the binary that this is linked into. It starts threads as jobs need them and ends
// them when the binary is unloaded. A caller that finds it busy runs its tasks alone.
extern const tenon_executor tenon_pool;

// The processors that the calling thread's affinity mask and the cgroup's quota allow.
int32_t tenon_available_threads(void);

// The most that those can be for any thread. It never changes, so workspaces are sized by it.
int32_t tenon_most_threads(void);

// How many of the `planned` threads of a call with `context` to use at present.
int32_t tenon_usable_threads(const tenon_context *context, int32_t planned);

// Differs between threads, and changes every few milliseconds. Reading an affinity mask takes a
// system call, so what follows from it is kept while this stays the same.
uint64_t tenon_affinity_epoch(void);

// The tightest CPU quota, rounded up to whole processors, among the cgroups that the file
// `membership` lists and their ancestors, which are mounted under `mount`. 0 if there is none.
int64_t tenon_cgroup_quota(const char *membership, const char *mount);

#ifdef __cplusplus
}
#endif
