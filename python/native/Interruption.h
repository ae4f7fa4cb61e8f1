// Signals. Python's own handler only makes a note for the main thread's interpreter, which native
// code cannot read. While SIGINT means KeyboardInterrupt, a handler of ours makes that note and
// raises a flag as well. Whether a user's handler wants to stop is known only by running it, so
// with one of those the main thread leaves the native work to another.
#pragma once

#include "CallingThread.h"
#include "Errors.h"

namespace tenon::python {

void initializeInterruptions();

bool isMainThread();

/// What the Python handler of a signal has raised.
struct Interruption : nb::python_error {};

/// Lets a signal stop native work, if this is the main thread. It takes the GIL when it needs it.
class Interruptible {
public:
  /// Work that cannot stop leaves signals to Python, which handles them when it has ended.
  /// A caller that is sure to hold the GIL saves three system calls by saying so.
  explicit Interruptible(bool canStop = true, bool hasGil = false);
  Interruptible(const Interruptible &) = delete;
  ~Interruptible();

  /// Is called without the GIL. Throws the interruption, or else what `work` throws. `postsJobs`
  /// makes sure that `work` has a `CallingThread::getServed`.
  void run(llvm::function_ref<void()> work, bool postsJobs = false);

  /// For `CallOptions::cancel`.
  const volatile int32_t *getFlag() const { return flag; }
  bool isInterrupted() const { return flag && __atomic_load_n(flag, __ATOMIC_RELAXED); }

private:
  void runHandlers();

  const volatile int32_t *flag = nullptr;
  /// The flag, if the user has a handler.
  volatile int32_t hasHandlerRaised = 0;
  std::exception_ptr interruption;
};

} // namespace tenon::python
