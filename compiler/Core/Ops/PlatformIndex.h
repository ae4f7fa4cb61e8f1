#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tenon {

/// Whether the first argument is the one by which JAX chooses among an export's platforms.
bool takesPlatformIndex(mlir::func::FuncOp entry);

/// Replaces the first argument by the constant `index`.
mlir::LogicalResult fixPlatformIndex(mlir::func::FuncOp entry, unsigned index);

} // namespace tenon
