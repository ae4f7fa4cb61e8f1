#pragma once

#include "runtime/native/sites.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <memory>

namespace tenon {

/// A private copy of a library's file, mapped into this process as code and as bytes.
struct LoadedImage {
  /// Runs none of the file's code unless it is whole and marked as Tenon's.
  static llvm::Expected<LoadedImage> load(llvm::StringRef bytes,
                                          llvm::MutableArrayRef<tenon_binding> bindings);

  llvm::sys::fs::mapped_file_region file;
  std::unique_ptr<void, int (*)(void *)> handle;
  const tenon_library *library;
};

} // namespace tenon
