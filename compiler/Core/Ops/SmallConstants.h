#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace tenon {

/// The result of `op`, if it is small, the operands are constants, and it is exactly specified.
mlir::DenseElementsAttr computeSmallConstant(mlir::Operation *op);

} // namespace tenon
