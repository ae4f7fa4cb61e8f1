// The compiled code of Kernels/, as data of libTenon.

#include <stddef.h>

const unsigned char tenon_lapack_archive[] = {
#embed "libTenonLapackKernels.a"
};
const size_t tenon_lapack_archive_size = sizeof tenon_lapack_archive;

// While it writes a dependency file, clang takes a file that it cannot find to be empty.
static_assert(sizeof tenon_lapack_archive != 0);
