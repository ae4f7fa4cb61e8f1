#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <mutex>
#include <semaphore.h>

namespace tenon::python {

class Semaphore {
public:
  Semaphore() { sem_init(&semaphore, /*pshared=*/0, 0); }
  Semaphore(const Semaphore &) = delete;
  ~Semaphore() { sem_destroy(&semaphore); }

  void release() { sem_post(&semaphore); }
  void acquire();
  /// Gives up after some milliseconds, or at a signal.
  bool tryToAcquire();

private:
  bool spin();

  sem_t semaphore;
};

/// Has another thread do native work, so that this one stays free for Python. Handlers and
/// callbacks must see their caller's JAX settings and locks, and only the main thread handles
/// signals.
class CallingThread {
public:
  using Job = llvm::function_ref<void()>;

  /// Runs `work` on another thread. This one runs the jobs that are posted, and `whileWaiting` now
  /// and then. None of them may throw.
  void serve(Job work, Job whileWaiting);

  /// Returns when `next` has run.
  void post(Job next);

  /// The one whose work this thread is doing, or null.
  static CallingThread *getServed();

private:
  std::mutex turns;
  Semaphore posted, done;
  /// Null once the work has ended.
  Job job;
};

} // namespace tenon::python
