#pragma once

#include "mlir/IR/Operation.h"

namespace tenon {

/// If `op` accumulates in too narrow a type, retypes it in place, between conversions.
void widenSums(mlir::Operation *op);

} // namespace tenon
