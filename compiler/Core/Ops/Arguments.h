// The attributes that an entry function's arguments carry from one phase to the next.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tenon {

/// What the program calls the argument, as in `weights.a.0`.
inline constexpr llvm::StringLiteral kArgumentNameAttrName = "tenon.name";
/// JAX's mark on a donated argument: the position of the result that may take its memory.
inline constexpr llvm::StringLiteral kAliasedResultAttrName = "tf.aliasing_output";
/// JAX's mark on a donated argument for which the compiler is to find a result.
inline constexpr llvm::StringLiteral kDonorAttrName = "jax.buffer_donor";

} // namespace tenon
