// Everything that a compiled library follows from, as BLAKE3 digests.
#pragma once

#include "Request.h"
#include "tenon/CallingConvention.h"

#include "llvm/Support/BLAKE3.h"

namespace tenon {

using Digest = llvm::BLAKE3Result<>;

/// Covers the source's name, which the library's messages quote.
Digest digestSource(llvm::MemoryBufferRef source, const CallingConvention &convention);

/// That of a source which was read under one name, and then given another.
Digest digestRenamed(const Digest &source, llvm::StringRef name);

/// Covers the compiler, the target, the options and the files that they name. None if the options
/// rule the cache out, or bring in something that cannot be hashed.
std::optional<Digest> digestRequest(const CompileRequest &request);

/// With `isPolymorphic` in the key, a hit for a source that has not been parsed tells which it is.
Digest makeKey(const Digest &source, bool isPolymorphic, const Digest &options);

} // namespace tenon
