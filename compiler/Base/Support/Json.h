#pragma once

#include "Base/Support/Printable.h"

#include "llvm/Support/JSON.h"

namespace tenon {

/// JSON holds only Unicode, so any other text is spelled as it is in messages.
inline llvm::json::Value encodeText(const std::string &text) {
  return llvm::json::isUTF8(text) ? text : makePrintable(text, /*keep=*/"\n");
}

/// The same, or null if `text` is empty.
inline llvm::json::Value encodeUnlessEmpty(const std::string &text) {
  return text.empty() ? nullptr : encodeText(text);
}

} // namespace tenon
