#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace tenon::python {

/// Lets work on another thread run jobs on the thread that waits for it. The compiler has a thread
/// of its own, but a Python handler must see its caller's JAX settings, locks and signals.
class CallingThread {
public:
  /// Runs `work` on a new thread, and the jobs that it posts on this one. Neither may throw.
  void serve(llvm::function_ref<void()> work) {
    bool done = false;
    std::jthread worker([&] {
      work();
      post([&] { done = true; });
    });
    std::unique_lock lock(mutex);
    while (!done) {
      changed.wait(lock, [&] { return bool(job); });
      job();
      job = nullptr;
      changed.notify_all();
    }
  }

  /// Returns when `next` has run.
  void post(llvm::function_ref<void()> next) {
    std::lock_guard turn(turns);
    std::unique_lock lock(mutex);
    job = next;
    changed.notify_all();
    changed.wait(lock, [&] { return !job; });
  }

private:
  std::mutex turns, mutex;
  std::condition_variable changed;
  llvm::function_ref<void()> job;
};

} // namespace tenon::python
