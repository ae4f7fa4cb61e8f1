// What a program calls its arguments. JAX leaves that only in their locations.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tenon {

using Steps = llvm::SmallVector<std::string>;

/// Reads `weights['a'].b[0]` as weights, a, b and 0. Other text has no steps.
Steps parseSteps(llvm::StringRef text);

/// `['key']`, as `parseSteps` reads it.
std::string formatStep(llvm::StringRef key);

/// The steps in the argument's location, if any.
Steps getSteps(mlir::BlockArgument argument);

/// The entry's arguments as the traced function has them. An export with symbolic dimensions or
/// several platforms only passes them on to that function.
llvm::SmallVector<mlir::BlockArgument> getTracedArguments(mlir::func::FuncOp entry);

} // namespace tenon
