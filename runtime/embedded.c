#include "embedded.h"

#define FILE_OF(array) {(const char *)(array), sizeof(array)}

static const unsigned char header[] = {
#embed "tenon/runtime.h"
};
const tenon_file tenon_runtime_header = FILE_OF(header);

static const unsigned char x86_64_runtime[] = {
#embed "libTenonRuntime-x86_64.a"
};
static const unsigned char x86_64_libc[] = {
#embed "x86_64/stub_c.so"
};
static const unsigned char x86_64_libm[] = {
#embed "x86_64/stub_m.so"
};
const tenon_system_files tenon_x86_64_files = {FILE_OF(x86_64_runtime), FILE_OF(x86_64_libc),
                                               FILE_OF(x86_64_libm)};

static const unsigned char aarch64_runtime[] = {
#embed "libTenonRuntime-aarch64.a"
};
static const unsigned char aarch64_libc[] = {
#embed "aarch64/stub_c.so"
};
static const unsigned char aarch64_libm[] = {
#embed "aarch64/stub_m.so"
};
const tenon_system_files tenon_aarch64_files = {FILE_OF(aarch64_runtime), FILE_OF(aarch64_libc),
                                                FILE_OF(aarch64_libm)};

// While it writes a dependency file, clang takes a file that it cannot find to be empty.
static_assert(sizeof header != 0);
static_assert(sizeof x86_64_runtime != 0);
static_assert(sizeof x86_64_libc != 0);
static_assert(sizeof x86_64_libm != 0);
static_assert(sizeof aarch64_runtime != 0);
static_assert(sizeof aarch64_libc != 0);
static_assert(sizeof aarch64_libm != 0);
