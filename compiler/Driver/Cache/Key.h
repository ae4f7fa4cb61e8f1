// Everything that a compiled library follows from, as BLAKE3 digests.
#pragma once

#include "tenon/CallingConvention.h"
#include "tenon/Options.h"

#include "llvm/Support/BLAKE3.h"

namespace tenon {

using Digest = llvm::BLAKE3Result<>;

/// Covers the source's name, which the library's messages quote.
Digest digestSource(llvm::MemoryBufferRef source, const CallingConvention &convention);

/// Covers the compiler, the processor, the options and the files that they name. None if `options`
/// rule the cache out, or bring in something that cannot be hashed.
std::optional<Digest> digestOptions(const CompileOptions &options);

/// With `isPolymorphic` in the key, a hit for a source that has not been parsed tells which it is.
Digest makeKey(const Digest &source, bool isPolymorphic, const Digest &options);

} // namespace tenon
