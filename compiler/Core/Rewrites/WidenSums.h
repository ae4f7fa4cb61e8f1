#pragma once

#include "mlir/IR/Builders.h"

namespace tenon {

/// If `op` accumulates in too narrow a type, retypes it in place, between conversions.
void widenSums(mlir::Operation *op);

/// Makes the choice of a select_and_scatter take `wide` elements, and see the values it saw before.
void widenSelection(mlir::OpBuilder &builder, mlir::Region &selection, mlir::Type wide);

} // namespace tenon
