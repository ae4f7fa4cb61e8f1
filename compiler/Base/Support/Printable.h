#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace tenon {

/// `text` with `\xNN` for each byte that a terminal would not show as text, except those in `keep`.
std::string makePrintable(llvm::StringRef text, llvm::StringRef keep = "");

} // namespace tenon
