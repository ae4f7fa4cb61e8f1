#pragma once

#include "mlir/IR/Operation.h"

namespace tenon {

/// Replaces `op`, a foreign op with StableHLO inside, by StableHLO's control flow.
mlir::LogicalResult liftControlFlow(mlir::Operation *op);

} // namespace tenon
