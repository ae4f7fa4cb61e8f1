#pragma once

#include "mlir/IR/Operation.h"

namespace tenon {

/// Refuses an `scf.forall` in `op` whose tasks write the same elements, as they do if it tiles a
/// sum.
mlir::LogicalResult checkRaces(mlir::Operation *op);

} // namespace tenon
