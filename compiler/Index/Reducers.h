#pragma once

#include "mlir/IR/Attributes.h"
#include "mlir/IR/Region.h"

namespace tenon {

/// The identity element of a reducer that is one commutative and associative op on its two
/// arguments. Null for any other reducer, which must then see its terms in order.
mlir::Attribute getIdentity(mlir::Region &reducer);

} // namespace tenon
