#pragma once

#include "runtime/native/sites.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <memory>

namespace tenon {

/// A private copy of a library's file, mapped into this process as code and as bytes.
struct LoadedImage {
  /// Runs none of the file's code unless it is whole and marked as Tenon's. `home` is the
  /// folder that the file came from, with a slash, or empty.
  static llvm::Expected<LoadedImage> load(llvm::StringRef bytes, const std::string &home,
                                          llvm::MutableArrayRef<tenon_binding> bindings);

  llvm::sys::fs::mapped_file_region file;
  std::unique_ptr<void, int (*)(void *)> handle;
  const tenon_library *library;
  /// Whether it can find, check and copy the files that go with it, which early ones cannot.
  bool isSelfSufficient = false;
};

} // namespace tenon
