#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tenon {

/// The function that a call or a composite stands for; null for any other op.
mlir::func::FuncOp getCallee(mlir::Operation *op);

/// Whether `root`, or anything that it holds or calls, has an effect other than checking a shape.
bool hasEffects(mlir::Operation *root);

} // namespace tenon
