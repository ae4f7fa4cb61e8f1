// What the steps in this folder share.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

namespace tenon {

/// Gives each transfer in a `vector.mask` the mask as an operand. Upstream's canonicalizer would
/// put a cast beside it, where only one op may stand.
mlir::LogicalResult unwrapMaskedTransfers(mlir::func::FuncOp function);

/// Replaces the vector ops of a bufferized `function` by simple ones, which compute on, load and
/// store vectors of one dimension.
mlir::LogicalResult lowerVectors(mlir::func::FuncOp function);

/// Shares the trips of each outermost `scf.forall` out among the threads, and makes the others
/// plain loops.
mlir::LogicalResult lowerForalls(mlir::func::FuncOp function);

/// Makes each memref of `function` a pointer to its first element.
mlir::LogicalResult lowerMemRefsToPointers(mlir::func::FuncOp function, bool isConfined);

} // namespace tenon
