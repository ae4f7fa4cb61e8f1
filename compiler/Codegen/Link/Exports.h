// The names by which a program finds a saved library. They come from its file's, so it is linked
// with the longest possible ones and renamed in place. Stored libraries have that much room, so it
// must not change.
#pragma once

#include "Base/Library/Patches.h"

namespace tenon {

struct Exports {
  /// For the library in the file `path`. `identity` is what `LibraryInterface` has.
  Exports(llvm::StringRef path, llvm::StringRef identity);

  /// What a library is linked with.
  static const Exports &getPlaceholders();

  /// Renames them in a shared library. One of an earlier release has only `query`.
  llvm::Error patch(llvm::StringRef library, Patches &patches) const;

  /// What the header's identifiers begin with.
  std::string prefix;
  /// `tenon_query`, under a name that a replacement of the library has too.
  std::string query;
  /// A pointer to it, under a name that only a library of the same contents and prefix has.
  std::string exact;
  std::string soname;
};

} // namespace tenon
