// Ops of upstream's dialects, which handlers and rules may write among the StableHLO.
#pragma once

#include "mlir/IR/Operation.h"

namespace tenon {

/// On a program that an untrusted script has scheduled, and then on its foreign kernels. No access
/// of theirs may leave its buffer, whatever upstream's transformations have made of the indices.
inline constexpr llvm::StringLiteral kConfinedAttrName = "tenon.confined";

/// Whether `op` is neither part of a StableHLO program nor one of Tenon's own.
bool isForeign(mlir::Operation *op);

/// Refuses a foreign op that no kernel can hold. `maker` is "a handler" or "a rule".
mlir::LogicalResult checkForeignOp(mlir::Operation *op, llvm::StringRef maker);

} // namespace tenon
