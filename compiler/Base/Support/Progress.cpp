#include "Base/Support/Progress.h"

#include <unistd.h>

using namespace tenon;
using namespace std::chrono_literals;

ProgressScope::ProgressScope(const ProgressListener &listener, llvm::StringRef phase)
    : listener(listener) {
  if (listener)
    listener(phase);
}

ProgressScope::~ProgressScope() {
  if (listener)
    listener("");
}

ProgressLine::ProgressLine() {
  if (!isatty(STDERR_FILENO))
    return;
  painter = std::thread([this] {
    std::unique_lock lock(mutex);
    for (auto wait = 2000ms; !closed.wait_for(lock, wait, [&] { return isClosed; }); wait = 100ms)
      if (!phase.empty())
        draw(llvm::formatv("compiling: {0}, {1} s", phase, int(stopwatch.seconds())).str());
  });
}

ProgressLine::~ProgressLine() {
  close();
  if (painter.joinable())
    painter.join();
}

void ProgressLine::show(llvm::StringRef next) {
  std::lock_guard lock(mutex);
  phase = next;
  if (phase.empty())
    draw("");
}

void ProgressLine::close() {
  std::lock_guard lock(mutex);
  isClosed = true;
  draw("");
  closed.notify_all();
}

/// Erases with spaces, which every terminal understands.
void ProgressLine::draw(llvm::StringRef text) {
  if (text == drawn)
    return;
  std::string bytes = "\r" + std::string(drawn.size(), ' ') + "\r" + text.str();
  (void)write(STDERR_FILENO, bytes.data(), bytes.size());
  drawn = text;
}
