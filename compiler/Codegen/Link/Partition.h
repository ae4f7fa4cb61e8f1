#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <vector>

namespace tenon {

/// Moves the functions of a module in the LLVM dialect into modules of similar size that compile
/// apart and link together. The split depends on the program alone, not on the machine.
std::vector<mlir::OwningOpRef<mlir::ModuleOp>> partition(mlir::ModuleOp module);

} // namespace tenon
