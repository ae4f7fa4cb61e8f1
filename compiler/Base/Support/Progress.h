#pragma once

#include "Base/Support/Stopwatch.h"

#include "llvm/ADT/StringRef.h"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace tenon {

/// See `CompileOptions::onProgress`.
using ProgressListener = std::function<bool(llvm::StringRef phase)>;

/// Tells a listener, which may be null, that a compilation is under way for as long as it lives.
class ProgressScope {
public:
  ProgressScope(const ProgressListener &listener, llvm::StringRef phase);
  ProgressScope(const ProgressScope &) = delete;
  ~ProgressScope();

private:
  const ProgressListener &listener;
};

/// One line on standard error, if that is a terminal, which shows the phase and the time that has
/// passed. It appears two seconds after it is made, at the earliest.
class ProgressLine {
public:
  ProgressLine();
  ~ProgressLine();

  /// An empty phase erases the line at once.
  void show(llvm::StringRef phase);
  /// Erases the line for good.
  void close();

private:
  void draw(llvm::StringRef text);

  Stopwatch stopwatch;
  std::mutex mutex;
  std::condition_variable closed;
  bool isClosed = false;
  std::string phase, drawn;
  /// One pass can take many seconds, and the clock should run meanwhile.
  std::thread painter;
};

} // namespace tenon
