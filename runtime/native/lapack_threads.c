// OpenBLAS has one thread count for the whole process, and callers that together want more threads
// than it has spin while they wait for them. So the count is lowered to suit the routines that are
// running, and put back after the last.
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
static tenon_lapack_run *runs;
// The count that the process chose, and the one that was last set here.
static int chosen, imposed;

static int smaller(int a, int b) { return a < b ? a : b; }

static void impose(void) {
  int current = blas.get_threads();
  if (current != imposed)
    chosen = current;
  int threads = chosen, count = 0;
  for (const tenon_lapack_run *run = runs; run; run = run->next)
    threads = smaller(smaller(threads, run->most_threads), chosen / ++count);
  threads = threads ? threads : 1;
  if (threads != current)
    blas.set_threads(threads);
  imposed = runs ? threads : 0;
}

// As in pool.c.
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *key);

static void forget_parents_runs(void) {
  mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  runs = NULL;
}

static void find_openblas(void) {
  void *lapack = dlopen("liblapack.so.3", RTLD_NOW | RTLD_NOLOAD);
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
  pthread_once(&once, find_openblas);
  // With OpenMP, each calling thread has a count of its own.
  if (blas.kind == OPENBLAS_OPENMP) {
    run->callers_threads = blas.get_threads();
    blas.set_threads(smaller(run->callers_threads, run->most_threads));
  } else if (blas.kind == OPENBLAS_THREAD) {
    pthread_mutex_lock(&mutex);
    run->next = runs;
    runs = run;
    impose();
    pthread_mutex_unlock(&mutex);
  }
}

void tenon_leave_lapack(tenon_lapack_run *run) {
  if (blas.kind == OPENBLAS_OPENMP) {
    blas.set_threads(run->callers_threads);
  } else if (blas.kind == OPENBLAS_THREAD) {
    pthread_mutex_lock(&mutex);
    tenon_lapack_run **link = &runs;
    while (*link != run)
      link = &(*link)->next;
    *link = run->next;
    impose();
    pthread_mutex_unlock(&mutex);
  }
}
