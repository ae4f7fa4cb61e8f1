#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tenon {

/// For each result of `function`, the argument that is donated to it, or -1. A donation is a
/// permission, so one that fits no result is ignored.
llvm::SmallVector<int32_t> findDonors(mlir::func::FuncOp function);

} // namespace tenon
