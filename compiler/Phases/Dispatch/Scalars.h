// How scalars pass between foreign code and StableHLO.
#pragma once

#include "mlir/IR/Builders.h"

namespace tenon {

/// StableHLO has only tensors, so a scalar passes through it in one of rank 0, and an index as i64.
/// A tensor stays as it is.
mlir::Type getBoxType(mlir::Type type);
mlir::Value box(mlir::OpBuilder &builder, mlir::Value value);
mlir::Value unbox(mlir::OpBuilder &builder, mlir::Value boxed, mlir::Type type);

} // namespace tenon
