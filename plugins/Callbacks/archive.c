// The compiled code of kernel.c, as data of libTenon.

#include <stddef.h>

const unsigned char tenon_callback_archive[] = {
#embed "libTenonCallbackKernel.a"
};
const size_t tenon_callback_archive_size = sizeof tenon_callback_archive;

// While it writes a dependency file, clang takes a file that it cannot find to be empty.
static_assert(sizeof tenon_callback_archive != 0);
