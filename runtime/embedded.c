#include "embedded.h"

static const unsigned char archive[] = {
#embed "libTenonRuntime.a"
};
const tenon_file tenon_runtime_archive = {(const char *)archive, sizeof archive};

static const unsigned char header[] = {
#embed "tenon/runtime.h"
};
const tenon_file tenon_runtime_header = {(const char *)header, sizeof header};

static const unsigned char libc[] = {
#embed "stub_c.so"
};
const tenon_file tenon_libc_stub = {(const char *)libc, sizeof libc};

static const unsigned char libm[] = {
#embed "stub_m.so"
};
const tenon_file tenon_libm_stub = {(const char *)libm, sizeof libm};

// While it writes a dependency file, clang takes a file that it cannot find to be empty.
static_assert(sizeof archive * sizeof header * sizeof libc * sizeof libm != 0);
