// Files that libTenon carries, so that compiling needs no toolchain and no installation.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tenon_file {
  const char *bytes;
  size_t size;
} tenon_file;

extern const tenon_file tenon_runtime_archive, tenon_runtime_header, tenon_libc_stub,
    tenon_libm_stub;

#ifdef __cplusplus
}
#endif
