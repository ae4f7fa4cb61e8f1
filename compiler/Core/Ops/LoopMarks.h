// What the passes on loops tell later phases. Each mark is a permission, so losing one is harmless.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tenon {

/// On a loop whose trips may run at once: their number. Its counter goes from 0 in steps of 1, and
/// each trip only writes its own part of the other carries.
inline constexpr llvm::StringLiteral kIndependentAttrName = "tenon.independent";
/// On each use of a loop's carry, an update: nothing is left of the fill that it starts from by the
/// time that anything reads it.
inline constexpr llvm::StringLiteral kOverwritesAttrName = "tenon.overwrites";
/// On a `tenon.run`: the operands that may be one buffer, which it reads only where it writes.
inline constexpr llvm::StringLiteral kInPlaceAttrName = "tenon.in_place";
/// On the address of a buffer that a loop uses: its size, if that is static.
inline constexpr llvm::StringLiteral kBytesAttrName = "tenon.bytes";
/// On the buffer that holds all the others of an independent trip.
inline constexpr llvm::StringLiteral kTripArenaAttrName = "tenon.trip_arena";

} // namespace tenon
