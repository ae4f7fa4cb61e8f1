// What the steps in this folder share.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

namespace tenon {

/// On a program that an untrusted script has scheduled, and then on its foreign kernels. No access
/// of theirs may leave its buffer, whatever upstream's transformations have made of the indices.
inline constexpr llvm::StringLiteral kConfinedAttrName = "tenon.confined";

/// Whether `op` is neither part of a StableHLO program nor one of Tenon's own.
bool isForeign(mlir::Operation *op);

/// Refuses a foreign op that no kernel can hold. `maker` is "a handler" or "a rule".
mlir::LogicalResult checkForeignOp(mlir::Operation *op, llvm::StringRef maker);

/// StableHLO has only tensors, so a scalar passes through it in one of rank 0, and an index as i64.
/// A tensor stays as it is.
mlir::Type getBoxType(mlir::Type type);
mlir::Value box(mlir::OpBuilder &builder, mlir::Value value);
mlir::Value unbox(mlir::OpBuilder &builder, mlir::Value boxed, mlir::Type type);

/// Replaces `op`, a foreign op with StableHLO inside, by StableHLO's control flow.
mlir::LogicalResult liftControlFlow(mlir::Operation *op);

/// Gives each transfer in a `vector.mask` the mask as an operand. Upstream's canonicalizer would
/// put a cast beside it, where only one op may stand.
mlir::LogicalResult unwrapMaskedTransfers(mlir::func::FuncOp function);

/// Turns each `scf.index_switch` with results into `scf.if`s. Upstream's bufferization misses that
/// those results alias what the cases yield, and lets later ops overwrite them.
void expandSwitches(mlir::Operation *root);

/// Replaces the vector ops of a bufferized `function` by simple ones, which compute on, load and
/// store vectors of one dimension.
mlir::LogicalResult lowerVectors(mlir::func::FuncOp function);

/// Shares the trips of each outermost `scf.forall` out among the threads, and makes the others
/// plain loops.
mlir::LogicalResult lowerForalls(mlir::func::FuncOp function);

/// Makes each memref of `function` a pointer to its first element.
mlir::LogicalResult lowerMemRefsToPointers(mlir::func::FuncOp function, bool isConfined);

} // namespace tenon
