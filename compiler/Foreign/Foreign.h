// What the steps in this folder share.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

namespace tenon {

/// Whether `op` is neither part of a StableHLO program nor one of Tenon's own.
bool isForeign(mlir::Operation *op);

/// StableHLO has only tensors, so a scalar passes through it in one of rank 0, and an index as i64.
/// A tensor stays as it is.
mlir::Type getBoxType(mlir::Type type);
mlir::Value box(mlir::OpBuilder &builder, mlir::Value value);
mlir::Value unbox(mlir::OpBuilder &builder, mlir::Value boxed, mlir::Type type);

/// Replaces `op`, a foreign op with StableHLO inside, by StableHLO's control flow.
mlir::LogicalResult liftControlFlow(mlir::Operation *op);

/// Makes each memref of `function` a pointer to its first element.
mlir::LogicalResult lowerMemRefsToPointers(mlir::func::FuncOp function);

} // namespace tenon
