#pragma once

#include "Base/Support/Files.h"
#include "Codegen/Link/Interface.h"

namespace tenon {

/// The files that make up a library. By default it is a shared one that stays in memory.
struct Output {
  /// Refuses a path at which the files cannot lie side by side, or would replace the user's own.
  static llvm::Expected<Output> plan(llvm::StringRef path, bool hasSideFile,
                                     llvm::StringRef soname = "");

  bool hasSideFile() const { return !weights.empty(); }

  /// `linked` is a shared library, or an object file for a static one.
  llvm::Error write(llvm::MemoryBufferRef linked, const LibraryInterface &interface,
                    FileContents writeWeights = nullptr) const;
  llvm::Error write(const Library &loaded) const;

  /// Paths. The last two may be empty.
  std::string library, header, weights;
  bool isStatic = false;
  /// Empty for the default.
  std::string soname;
};

/// The error for writing a library that calls an address in this process.
llvm::Error refuseBoundKernel(llvm::StringRef name);

} // namespace tenon
