#pragma once

#include "tenon/Library.h"

namespace tenon {

/// It holds the note of TENON_UNCANCELLABLE_NOTE_TYPE.
inline constexpr llvm::StringLiteral kUncancellableSection = ".note.tenon.uncancellable";

/// False if a call is sure to run to its end, whatever its `cancel` flag says.
bool canBeCancelled(const Library &library);

} // namespace tenon
