#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <utility>

namespace tenon {

/// A file that is in no folder, for code that insists on a path. Nothing is left behind by a crash.
class MemoryFile {
public:
  static llvm::Expected<MemoryFile> create(llvm::StringRef contents);

  MemoryFile(MemoryFile &&other) noexcept : descriptor(std::exchange(other.descriptor, -1)) {}
  ~MemoryFile();

  int getDescriptor() const { return descriptor; }

  /// A path to the file, spelled as no other call in this process has spelled one.
  std::string getFreshPath() const;

private:
  explicit MemoryFile(int descriptor) : descriptor(descriptor) {}
  int descriptor;
};

} // namespace tenon
