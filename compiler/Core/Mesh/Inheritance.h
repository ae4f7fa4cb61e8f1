#pragma once

#include "tenon/Dialect/Sdy.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tenon {

/// Null stands for a replicated value.
using Shardings = llvm::SmallVector<sdy::TensorShardingAttr>;

/// Carries shardings forward to the results, from arguments, constraints and manual regions. Any
/// answer gives the same values, so this only has to be XLA's in the common cases. An answer may
/// not divide its tensor evenly.
Shardings inheritShardings(mlir::func::FuncOp function, const Shardings &arguments);

} // namespace tenon
