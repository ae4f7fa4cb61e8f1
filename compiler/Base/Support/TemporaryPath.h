#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallString.h"

#include <system_error>

namespace tenon {

/// A file or folder that is removed, if it is still there, when this goes or the process is
/// interrupted. llvm::sys::RemoveFileOnSignal would take over the handlers of a host process.
class TemporaryPath {
public:
  TemporaryPath() = default;
  TemporaryPath(const TemporaryPath &) = delete;
  ~TemporaryPath();

  /// `make` creates the file or folder and gives its path.
  std::error_code create(llvm::function_ref<std::error_code(llvm::SmallVectorImpl<char> &)> make);
  llvm::StringRef get() const { return path; }

  /// Starts keeping the list for `abandonAll`. Call it before there are other threads.
  static void track();
  /// For a process that is about to die: removes them all, and blocks whoever wants another.
  static void abandonAll();

private:
  llvm::SmallString<128> path;
};

} // namespace tenon
