#pragma once

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace tenon {

inline bool isTensor(mlir::Value value) { return mlir::isa<mlir::TensorType>(value.getType()); }

/// The tensor whose bytes `tensor` is, seen through reshapes. Planning deals only in such roots.
mlir::Value getRoot(mlir::Value tensor);

/// Visits each use, by `op` or inside it, of a value that is defined outside it.
void forEachOuterUse(mlir::Operation *op, llvm::function_ref<void(mlir::OpOperand &)> visit);

/// The roots defined outside `op` whose bytes it needs, once for each use.
llvm::SmallVector<mlir::Value> getUsedRoots(mlir::Operation *op);

} // namespace tenon
