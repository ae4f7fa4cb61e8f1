// The attributes that an entry function's arguments carry from one phase to the next.
#pragma once

#include "tenon/JaxAttributes.h"

namespace tenon {

/// What the program calls the argument, as in `weights.a.0`.
inline constexpr llvm::StringLiteral kArgumentNameAttrName = "tenon.name";

} // namespace tenon
