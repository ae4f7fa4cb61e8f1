// Some of what a library holds is known only when it is saved, and is then written over room that
// was left for it.
#pragma once

#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

#include <map>

namespace tenon {

/// The bytes that replace those at each address.
using Patches = std::map<const char *, std::string>;

/// The error for a linked file that lacks the room.
llvm::Error makeLayoutError();

llvm::Error writePatched(llvm::StringRef linked, const Patches &patches, llvm::raw_ostream &out);

/// The contents of a section of an ELF file. Empty if there is none.
llvm::StringRef findSection(llvm::StringRef file, llvm::StringRef name);

/// It holds each path of a kernel's file, padded to PATH_MAX.
inline constexpr llvm::StringLiteral kKernelPathsSection = ".tenon.kernels";

/// Leaves of each such path only the file's name, for the library at the path `library`. Fails if
/// it would then open another file, or itself.
llvm::Error removeKernelFolders(llvm::StringRef linked, llvm::StringRef library,
                                llvm::StringRef soname, Patches &patches);

} // namespace tenon
