// What a running trace of JAX's profiler learns about calls.
#pragma once

#include "pjrt/Program.h"

#include <atomic>

namespace tenon::pjrt {

/// A call, or the compilation that comes before a program's first. Times are
/// `ProbedLibrary::now`'s.
struct Span {
  std::string name;
  int64_t thread, start, end;
  /// Null if no kernels were recorded, and then `note` may say why.
  std::shared_ptr<const ProbedLibrary> probes;
  ProbedLibrary::Recording recording;
  std::string note;
};

class Trace {
public:
  /// Null unless one is running, which takes a single load to find out.
  static std::shared_ptr<Trace> getRunning() {
    return isAnyRunning.load(std::memory_order_relaxed) ? findRunning() : nullptr;
  }

  static void start(std::shared_ptr<Trace> trace);
  void stop() const;

  /// Gives the code to call for `program`, which it may have to compile.
  const Code &getCode(const Program &program);
  /// Records `call`, which runs that code on this thread.
  llvm::Error record(const Program &program, llvm::function_ref<llvm::Error()> call);

  std::vector<Span> takeSpans();

private:
  static std::shared_ptr<Trace> findRunning();
  void add(Span span);

  static inline std::atomic<bool> isAnyRunning;
  std::mutex mutex;
  std::vector<Span> spans;
  std::atomic<size_t> launchCount = 0;
};

} // namespace tenon::pjrt
