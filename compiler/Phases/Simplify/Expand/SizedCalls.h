// JAX's `stablehlo.dynamic_*` custom calls, on run-time extents.
#pragma once

#include "Core/Extents/ShapeArithmetic.h"

namespace tenon {

/// Builds before `call` the same values without shape operands, or returns none.
llvm::SmallVector<mlir::Value> foldSizedCall(stablehlo::CustomCallOp call, ExtentSolver &solver,
                                             ShapeArithmetic &shapes);

/// Inlining leaves no function to call, so this gives the reducer of each dynamic_reduce_window to
/// a `reduce` of its initial values, whose results become its last operands.
void carryReducers(mlir::ModuleOp module, const mlir::SymbolTable &symbols);

} // namespace tenon
