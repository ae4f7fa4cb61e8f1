#pragma once

#include "Codegen/Link/Exports.h"
#include "Codegen/Link/Interface.h"

namespace tenon {

/// A self-contained C header.
std::string writeHeader(const LibraryInterface &library, const Exports &exports, bool isStatic);

/// Whether some release of Tenon wrote it.
bool isGeneratedHeader(llvm::StringRef text);

} // namespace tenon
