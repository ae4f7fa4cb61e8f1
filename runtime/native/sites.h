// What the compiler writes into a library that calls native kernels, and what the generated code
// and libTenon call in it. None of this is ABI.
#pragma once

#include "runtime/native/ffi.h"
#include "runtime/program.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_DATA_TYPE_ID (-1)

typedef enum tenon_kernel_kind {
  TENON_KERNEL_FILE,
  TENON_KERNEL_ADDRESS,
  TENON_KERNEL_LINKED
} tenon_kernel_kind;

typedef struct tenon_kernel {
  int64_t kind;
  int64_t binding;  // An address: its position among the bindings.
  const char *name; // A file: the symbol. An address: what messages call it.
  const char *path;
  XLA_FFI_Handler *linked;
} tenon_kernel;

typedef struct tenon_buffer_type {
  int32_t dtype, rank;
} tenon_buffer_type;

// One place in the program that calls a kernel.
typedef struct tenon_site {
  tenon_kernel kernel;
  // A message is `subject`, what went wrong, and `origin`.
  const char *subject, *origin;
  const XLA_FFI_Attrs *attributes;
  // The arguments' and then the results'. A run-time extent is TENON_DYNAMIC.
  const tenon_buffer_type *types;
  const int64_t *extents;
  int32_t argument_count, result_count;
  // Of each replica of the program.
  int64_t partition_count;
} tenon_site;

extern const tenon_site tenon_compiled_sites[];
extern const int64_t tenon_compiled_site_count;

// A kernel that is an address in the process that compiled the library.
typedef struct tenon_binding {
  tenon_stages handlers;
  void *data;
  bool is_used; // Set by tenon_query.
} tenon_binding;

// Exported. It must precede tenon_query, and `bindings` must last until that returns.
void tenon_bind_kernels(tenon_binding *bindings, int64_t count);

// Finds and instantiates each site's kernel, once. Returns null or what went wrong.
const char *tenon_load_kernels(void);

// Runs the kernel of a site, unless the call has failed or been cancelled, and records a failure in
// the frame. `extents` is null where the site's own are static.
void tenon_call_kernel(tenon_frame *frame, int64_t site, void *const *buffers,
                       const int64_t *extents);

#ifdef __cplusplus
}
#endif
