// Tenon's side of XLA's foreign function interface.
#pragma once

#include "sites.h"

#include <pthread.h>

struct XLA_FFI_Error {
  XLA_FFI_Error_Code code;
  const char *message;
};

typedef struct tenon_state {
  int64_t type_id;
  void *object;
  void (*deleter)(void *object);
} tenon_state;

// A site whose kernel has been found.
typedef struct tenon_instance {
  tenon_stages handlers;
  void *data;
  tenon_state state;
} tenon_instance;

// The tasks that one run of a kernel has scheduled, and the threads that were started for them.
typedef struct tenon_tasks {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  struct tenon_task_node *first, *last;
  int32_t started, running, waiting;
  bool is_closed;
  pthread_t *threads;
} tenon_tasks;

// One run of a site's stages. Start from all zeros.
typedef struct tenon_kernel_run {
  tenon_instance *instance;
  // What the prepare and initialize stages have set.
  tenon_state states[2];
  int64_t run_id;
  int32_t threads;
  tenon_tasks tasks;
  // Null while instantiating.
  tenon_frame *frame;
  int64_t partition_count;
} tenon_kernel_run;

// The run that a handler's `ctx` stands for.
static inline tenon_kernel_run *tenon_get_run(void *ctx) { return (tenon_kernel_run *)ctx; }

extern const XLA_FFI_Api *const tenon_ffi_api;

// An array with an element for each site, once tenon_load_kernels has succeeded.
extern tenon_instance *tenon_instances;

// Never null, even when memory has run out.
__attribute__((format(printf, 2, 3))) XLA_FFI_Error *tenon_make_error(XLA_FFI_Error_Code code,
                                                                      const char *format, ...);
void tenon_free_error(XLA_FFI_Error *error);

// The library is never closed, since the registry and its own threads may point into it.
XLA_FFI_Error *tenon_open_kernel_file(const char *path, void **library);
XLA_FFI_Error *tenon_check_version(const char *name, XLA_FFI_Handler *handler);

void tenon_clear_state(tenon_state *state);

// Waits for a future, frees it and returns its error.
XLA_FFI_Error *tenon_await(XLA_FFI_Future *future);

// Runs the task on another thread if it can, and otherwise at once.
void tenon_schedule(tenon_kernel_run *context, XLA_FFI_Task *task, void *data);
void tenon_finish_tasks(tenon_tasks *tasks);

// Runs the stages from `first` to `last` that the instance has. `buffers` may be null.
XLA_FFI_Error *tenon_run_stages(const tenon_site *site, tenon_kernel_run *context,
                                XLA_FFI_ExecutionStage first, XLA_FFI_ExecutionStage last,
                                void *const *buffers, const int64_t *extents);

// What handler libraries have registered. Each registers once, however many compiled libraries use
// it, so the process has one registry, in a small library of its own that is never unloaded.
typedef struct tenon_registry {
  XLA_FFI_Handler_Register *add_handler;
  XLA_FFI_Type_Register *add_type;
  // The bundle that `library`, a handle of dlopen, gave this execute stage or else this name.
  const tenon_stages *(*find_handler)(void *library, XLA_FFI_Handler *execute, const char *name);
  const XLA_FFI_TypeInfo *(*find_type)(int64_t type_id);
} tenon_registry;

// Null if it cannot be loaded. With `is_global`, libraries opened later can import XLA_FFI_GetApi.
const tenon_registry *tenon_get_registry(bool is_global);
