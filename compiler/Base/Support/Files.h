#pragma once

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tenon {

bool isDeviceOrPipe(llvm::StringRef path);

/// The contents of a file, or of standard input for "-".
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readFile(llvm::StringRef path);

/// Replaces the file at `path` in one step, or leaves it as it was. It keeps its permissions. A
/// device or a pipe is written to.
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef content);

using FileContents = llvm::function_ref<llvm::Error(llvm::raw_ostream &)>;

struct NewFile {
  llvm::StringRef path;
  FileContents write;
};

/// Does the same for several files, and replaces none until all have been written. One that is new
/// is as private as the first.
llvm::Error writeFiles(llvm::ArrayRef<NewFile> files);

} // namespace tenon
