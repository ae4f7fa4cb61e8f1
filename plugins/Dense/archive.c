// The compiled code of Kernels/, as data of libTenon.

#include <stddef.h>

static const unsigned char avx2[] = {
#embed "libTenonDenseKernels-avx2.a"
};
static const unsigned char avx512[] = {
#embed "libTenonDenseKernels-avx512.a"
};
static const unsigned char neon[] = {
#embed "libTenonDenseKernels-neon.a"
};

const unsigned char *const tenon_dense_archives[] = {avx2, avx512, neon};
const size_t tenon_dense_archive_sizes[] = {sizeof avx2, sizeof avx512, sizeof neon};

// While it writes a dependency file, clang takes a file that it cannot find to be empty.
static_assert(sizeof avx2 != 0 && sizeof avx512 != 0 && sizeof neon != 0);
