// A pool for jobs as short as a few microseconds.
//
// A job's tasks are grouped into chunks, and each thread gets the same range of them every time, so
// data stays in its cache. It takes chunks from the front of its range, then from the back of the
// others'. The job ends when its chunks are done: nobody waits for a thread that took none.
#include "pool.h"

#include "cpu.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CHUNKS_PER_THREAD = 32, CACHE_LINE_PAIR = 128 };
enum { YIELD_AFTER_NANOSECONDS = 10000, SLEEP_AFTER_NANOSECONDS = 150000 };

typedef struct job {
  tenon_task task;
  void *closure;
  int64_t count, chunk_size;
  uint32_t float_mode;
} job;

// One word says all that taking a chunk depends on, so a thread that is late for one job can only
// ever take what it is entitled to in the next.
typedef struct range {
  alignas(8) uint16_t begin;
  uint16_t end;
  int32_t threads;
} range;

typedef struct slot {
  alignas(CACHE_LINE_PAIR) _Atomic range chunks;
  // May be read only by a thread that holds an unfinished chunk.
  job job;
  atomic_uint is_asleep;
  pthread_t thread;
  // How many its affinity mask allows, or 0 if that is still the one it started with.
  int32_t processor_count;
} slot;

// Slot 0 is the caller's.
static struct {
  slot slots[TENON_MAX_THREADS];
  alignas(CACHE_LINE_PAIR) atomic_int unfinished_chunks;
  alignas(CACHE_LINE_PAIR) atomic_bool is_busy;
  int32_t worker_count;
  // A caller's affinity mask, when it was read, and how many of the first workers have it.
  cpu_set_t processors[8];
  uint64_t epoch;
  int32_t follower_count;
  alignas(CACHE_LINE_PAIR) atomic_bool is_stopping;
} pool;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

// Whoever makes `is_ready` true must then call wake().
static inline void await(slot *self, bool (*is_ready)(slot *)) {
  for (int64_t start = 0, waited = 0; waited < SLEEP_AFTER_NANOSECONDS;) {
    for (int i = 0; i < 64; ++i) {
      if (is_ready(self))
        return;
      pause_briefly();
    }
    int64_t time = now();
    start = start ? start : time;
    waited = time - start;
    // On a crowded machine, an idle worker may be spinning on the processor that the caller needs.
    if (waited > YIELD_AFTER_NANOSECONDS && self != &pool.slots[0])
      syscall(SYS_sched_yield);
  }
  self->is_asleep = 1;
  if (!is_ready(self))
    syscall(SYS_futex, &self->is_asleep, FUTEX_WAIT_PRIVATE, 1, NULL, NULL, 0);
  self->is_asleep = 0;
}

static void wake(slot *sleeper) {
  if (sleeper->is_asleep && atomic_exchange(&sleeper->is_asleep, 0))
    syscall(SYS_futex, &sleeper->is_asleep, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

// Runs chunks of one range until none is left for `worker`, and returns how many it ran.
static int drain(int32_t owner, int32_t worker) {
  slot *source = &pool.slots[owner];
  int finished = 0;
  range left = source->chunks;
  while (left.begin < left.end && worker < left.threads) {
    range rest = left;
    int64_t chunk = owner == worker ? rest.begin++ : --rest.end;
    if (!atomic_compare_exchange_weak(&source->chunks, &left, rest))
      continue;
    const job *job = &source->job;
    if (worker != 0 && finished == 0)
      set_float_mode(job->float_mode);
    int64_t index = chunk * job->chunk_size;
    for (int64_t i = 0; i < job->chunk_size && index < job->count; ++i)
      job->task(job->closure, index++, worker);
    ++finished;
    left = rest;
  }
  return finished;
}

static void take_part(int32_t worker) {
  range own = pool.slots[worker].chunks;
  int finished = 0;
  for (int32_t i = 0; i < own.threads; ++i)
    finished += drain((worker + i) % own.threads, worker);
  if (finished && atomic_fetch_sub(&pool.unfinished_chunks, finished) == finished && worker != 0)
    wake(&pool.slots[0]);
}

static bool has_orders(slot *self) {
  range own = self->chunks;
  return own.begin < own.end || pool.is_stopping;
}

static bool is_job_done(slot *self) { return pool.unfinished_chunks == 0; }

static void *work(void *own_slot) {
  slot *self = own_slot;
  while (!pool.is_stopping) {
    await(self, has_orders);
    take_part(self - pool.slots);
  }
  return NULL;
}

// pthread_atfork is not in libc.so: it is a static wrapper of the first of these.
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *key);
void __cxa_finalize(void *key);

static void forget_parents_threads(void) { memset(&pool, 0, sizeof pool); }

__attribute__((constructor)) static void watch_forks(void) {
  __register_atfork(NULL, NULL, forget_parents_threads, &pool);
}

__attribute__((destructor)) static void stop_workers(void) {
  __cxa_finalize(&pool);
  // Only a process that exits during a job finds the pool busy, and its threads end with it.
  if (atomic_exchange(&pool.is_busy, true))
    return;
  pool.is_stopping = true;
  for (int32_t worker = 1; worker <= pool.worker_count; ++worker)
    wake(&pool.slots[worker]);
  for (int32_t worker = 1; worker <= pool.worker_count; ++worker)
    pthread_join(pool.slots[worker].thread, NULL);
}

// Otherwise the workers would stay for good on the processors of the thread that started them. A
// caller that is pinned to fewer than its job has threads takes none away from them.
static void follow_caller(int32_t threads) {
  cpu_set_t own[sizeof pool.processors / sizeof *pool.processors];
  if (sched_getaffinity(0, sizeof own, own))
    return;
  if (memcmp(own, pool.processors, sizeof own) != 0)
    pool.follower_count = 0;
  memcpy(pool.processors, own, sizeof own);
  int32_t count = CPU_COUNT_S(sizeof own, own);
  for (int32_t worker = pool.follower_count + 1; worker < threads; ++worker) {
    slot *next = &pool.slots[worker];
    if (count < threads && count < next->processor_count)
      continue;
    pthread_setaffinity_np(next->thread, sizeof own, own);
    next->processor_count = count;
    pool.follower_count += pool.follower_count == worker - 1;
  }
}

// The system may refuse some, and the job then makes do with fewer.
static void start_workers(int32_t count) {
  // Workers inherit this mask, which leaves signals to the host's own threads.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  for (; pool.worker_count < count; ++pool.worker_count) {
    slot *next = &pool.slots[pool.worker_count + 1];
    if (pthread_create(&next->thread, NULL, work, next))
      break;
  }
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void publish(job job, int32_t threads) {
  job.chunk_size = (job.count - 1) / (threads * CHUNKS_PER_THREAD) + 1;
  int chunks = (job.count - 1) / job.chunk_size + 1;
  atomic_store_explicit(&pool.unfinished_chunks, chunks, memory_order_relaxed);
  // The caller's range goes last, so that the workers start sooner.
  for (int32_t owner = threads - 1; owner >= 0; --owner) {
    pool.slots[owner].job = job;
    pool.slots[owner].chunks =
        (range){chunks * owner / threads, chunks * (owner + 1) / threads, threads};
  }
  for (int32_t worker = 1; worker < threads; ++worker)
    wake(&pool.slots[worker]);
}

static void run(void *self, int32_t threads, int64_t count, tenon_task task, void *closure) {
  if (threads > count)
    threads = count;
  if (threads > TENON_MAX_THREADS)
    threads = TENON_MAX_THREADS;
  if (threads <= 1 || atomic_exchange_explicit(&pool.is_busy, true, memory_order_acquire)) {
    for (int64_t index = 0; index < count; ++index)
      task(closure, index, 0);
    return;
  }
  bool needs_workers = pool.worker_count < threads - 1;
  if (needs_workers)
    start_workers(threads - 1);
  if (pool.worker_count < threads - 1)
    threads = pool.worker_count + 1;
  uint64_t epoch = tenon_affinity_epoch();
  if (epoch != pool.epoch || needs_workers)
    follow_caller(threads);
  pool.epoch = epoch;
  publish((job){task, closure, count, .float_mode = get_float_mode()}, threads);
  take_part(0);
  while (!is_job_done(&pool.slots[0]))
    await(&pool.slots[0], is_job_done);
  atomic_store_explicit(&pool.is_busy, false, memory_order_release);
}

const tenon_executor tenon_pool = {run, NULL};
