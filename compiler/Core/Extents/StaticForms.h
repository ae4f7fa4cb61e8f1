// The static ops that the dynamic_* ops and JAX's `stablehlo.dynamic_*` custom calls stand for.
#pragma once

#include "mlir/IR/SymbolTable.h"

namespace tenon {

/// Whether `type` is a tensor with a `?`, or a tuple that holds one.
bool isDynamicType(mlir::Type type);

/// The elements of an integer constant that is small enough to be a list of sizes.
std::optional<llvm::SmallVector<int64_t>> matchSizes(mlir::Value value);

/// Whether `op` takes as operands what its static form has in types or attributes.
bool hasStaticForm(mlir::Operation *op);

/// Builds that form before `op`. Its results are not yet checked or refined. Returns nothing if the
/// operands are not known well enough.
llvm::SmallVector<mlir::Value> buildStaticForm(mlir::Operation *op,
                                               const mlir::SymbolTable &symbols);

} // namespace tenon
