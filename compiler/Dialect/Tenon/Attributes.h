// Attributes that Tenon puts on the ops of other dialects.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tenon {

/// On a sort, the number of leading places that are read. The others need not be computed.
constexpr llvm::StringLiteral kPlacesReadAttrName = "tenon.places_read";
/// On such a sort, how many of those come before the first that is really read.
constexpr llvm::StringLiteral kPlacesSkippedAttrName = "tenon.places_skipped";

/// On a scatter that drops a whole window if any of it is out of bounds, as JAX documents. The
/// specification drops only the elements that are.
constexpr llvm::StringLiteral kDropsWindowsAttrName = "tenon.drops_windows";

/// On a `shape_assertion` that its two values broadcast together. A library for every size takes
/// them as equal, unless one is always 1.
constexpr llvm::StringLiteral kBroadcastsAttrName = "tenon.broadcasts";

} // namespace tenon
