// What all the compiled libraries of a process, and libTenon, must agree on. It lives in a small
// library of its own that is never unloaded.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// A routine of LAPACK that is running. Only `callers_threads` is not the caller's to set.
typedef struct tenon_lapack_run {
  // The name under which LAPACK has been loaded.
  const char *library;
  int32_t most_threads;
  int32_t callers_threads;
} tenon_lapack_run;

typedef struct tenon_process {
  // Positive, and never the same twice.
  int64_t (*take_run_id)(void);
  // Whether the file at `path` is not the one that `library` was loaded from. dlopen gave that
  // handle for that path, and it is never closed.
  bool (*has_changed)(void *library, const char *path);
  // Between these two calls of one thread, OpenBLAS keeps to the run's threads. The first may wait.
  void (*enter_lapack)(tenon_lapack_run *run);
  void (*leave_lapack)(tenon_lapack_run *run);
} tenon_process;

// Null if it cannot be loaded.
const tenon_process *tenon_get_process(void);

#ifdef __cplusplus
}
#endif
