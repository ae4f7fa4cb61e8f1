// OpenBLAS has one thread count for the whole process, and a result's last bits depend on it. So it
// is set for a routine before that starts, stays until it ends, and is then put back. Routines with
// one thread run together. One with more runs alone, since callers that together want more threads
// than OpenBLAS has spin while they wait for them.
#include "lapack_threads.h"

#include <dlfcn.h>
#include <pthread.h>

enum { OPENBLAS_THREAD = 1, OPENBLAS_OPENMP = 2 };

static struct {
  // What openblas_get_parallel says, or 0 for another LAPACK.
  int kind;
  int (*get_threads)(void);
  void (*set_threads)(int);
} blas;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
// Routines start in the order in which they arrive, so small ones cannot keep out a large one.
static uint64_t arrived, started, ended;
// The count that the process chose, and the one that is set here in its place, or 0.
static int chosen, imposed;

static int smaller(int a, int b) { return a < b ? a : b; }

static bool may_start(const tenon_lapack_run *run) {
  return started == ended || (imposed == 1 && smaller(chosen, run->most_threads) == 1);
}

static void start(const tenon_lapack_run *run) {
  uint64_t turn = arrived++;
  while (turn != started || !may_start(run))
    pthread_cond_wait(&changed, &mutex);
  if (started++ == ended) {
    int current = blas.get_threads();
    if (current != imposed)
      chosen = current;
    imposed = smaller(chosen, run->most_threads);
    if (imposed != current)
      blas.set_threads(imposed);
  }
  pthread_cond_broadcast(&changed);
}

static void end(void) {
  if (++ended != started)
    return;
  // The process may have chosen anew meanwhile.
  if (imposed != chosen && blas.get_threads() == imposed)
    blas.set_threads(chosen);
  imposed = 0;
  pthread_cond_broadcast(&changed);
}

// As in pool.c.
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *key);

static void forget_parents_runs(void) {
  mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  arrived = started = ended = 0;
}

static const char *_Atomic library;

static void find_openblas(void) {
  void *lapack = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
  int (*get_kind)(void) = lapack ? dlsym(lapack, "openblas_get_parallel") : NULL;
  if (!get_kind)
    return;
  bool is_openmp = get_kind() == OPENBLAS_OPENMP;
  blas.get_threads = dlsym(lapack, is_openmp ? "omp_get_max_threads" : "openblas_get_num_threads");
  blas.set_threads = dlsym(lapack, is_openmp ? "omp_set_num_threads" : "openblas_set_num_threads");
  if (blas.get_threads && blas.set_threads)
    blas.kind = get_kind();
  __register_atfork(NULL, NULL, forget_parents_runs, NULL);
}

void tenon_enter_lapack(tenon_lapack_run *run) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!library)
    library = run->library;
  pthread_once(&once, find_openblas);
  // With OpenMP, each calling thread has a count of its own.
  if (blas.kind == OPENBLAS_OPENMP) {
    run->callers_threads = blas.get_threads();
    blas.set_threads(smaller(run->callers_threads, run->most_threads));
  } else if (blas.kind == OPENBLAS_THREAD) {
    pthread_mutex_lock(&mutex);
    start(run);
    pthread_mutex_unlock(&mutex);
  }
}

void tenon_leave_lapack(tenon_lapack_run *run) {
  if (blas.kind == OPENBLAS_OPENMP) {
    blas.set_threads(run->callers_threads);
  } else if (blas.kind == OPENBLAS_THREAD) {
    pthread_mutex_lock(&mutex);
    end();
    pthread_mutex_unlock(&mutex);
  }
}
