#pragma once

#include "Codegen/Link/Exports.h"

#include "llvm/Support/MemoryBufferRef.h"

namespace tenon {

/// Writes a static library of one object file. Its exports are weak, and all else that it
/// defines becomes local, so that it clashes with no other library.
llvm::Error writeStaticLibrary(llvm::MemoryBufferRef object, const Exports &exports,
                               llvm::raw_ostream &out);

} // namespace tenon
