#pragma once

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tenon {

bool isDeviceOrPipe(llvm::StringRef path);

/// The contents of a file, or of standard input for "-".
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readFile(llvm::StringRef path);

/// Replaces the file at `path` in one step, or leaves it as it was. A device or a pipe is written
/// to.
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef content);

} // namespace tenon
