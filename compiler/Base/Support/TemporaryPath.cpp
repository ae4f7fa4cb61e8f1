#include "Base/Support/TemporaryPath.h"

#include <filesystem>
#include <mutex>
#include <set>

using namespace tenon;

namespace {

struct Tracker {
  std::mutex mutex;
  std::set<const TemporaryPath *> paths;
};

/// Null in a host process, which might fork while the mutex is held.
Tracker *tracker = nullptr;

void removeAll(llvm::StringRef path) {
  std::error_code error;
  // Another thread may still be writing in the folder.
  for (int attempt = 0; attempt < 10 && (attempt == 0 || error); ++attempt)
    std::filesystem::remove_all(path.str(), error);
}

} // namespace

std::error_code
TemporaryPath::create(llvm::function_ref<std::error_code(llvm::SmallVectorImpl<char> &)> make) {
  std::unique_lock<std::mutex> lock;
  if (tracker)
    lock = std::unique_lock(tracker->mutex);
  std::error_code error = make(path);
  if (error)
    path.clear();
  else if (tracker)
    tracker->paths.insert(this);
  return error;
}

TemporaryPath::~TemporaryPath() {
  if (path.empty())
    return;
  removeAll(path);
  if (tracker) {
    std::lock_guard lock(tracker->mutex);
    tracker->paths.erase(this);
  }
}

void TemporaryPath::track() { tracker = new Tracker; }

void TemporaryPath::abandonAll() {
  tracker->mutex.lock();
  for (const TemporaryPath *temporary : tracker->paths)
    removeAll(temporary->path);
}
