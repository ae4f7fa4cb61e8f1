// Errors for the ops, types and functions that Tenon does not compile.
#pragma once

#include "Base/Support/Limits.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Operation.h"

namespace tenon {

/// Starts an error at `op` with the name that its author knows it by.
mlir::InFlightDiagnostic refuse(mlir::Operation *op);

/// Refuses a type that the core cannot hold, in a message about `op`.
mlir::LogicalResult checkTensorType(mlir::Operation *op, mlir::Type type);

/// Refuses a function that is not one block, and so cannot be inlined at `use`.
mlir::LogicalResult checkBody(mlir::func::FuncOp function, mlir::Location use);

} // namespace tenon
