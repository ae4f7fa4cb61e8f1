#pragma once

#include "Link/MemoryFile.h"

#include "llvm/ADT/ArrayRef.h"

namespace tenon {

/// Joins object files and the runtime into a shared library, and returns its bytes.
llvm::Expected<std::string> linkObjects(llvm::ArrayRef<MemoryFile> objects);

} // namespace tenon
