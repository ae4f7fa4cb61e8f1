#pragma once

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// "composite 'NAME'" or "custom call 'NAME'".
std::string describeNamedOp(mlir::Operation *op);

/// Runs a handler of the composite or custom call `op`, and holds it to the registry's rules. What
/// it creates for a composite is named after that. If it declines, what it created is erased. A
/// change that cannot be undone, or a replacement that does not fit, is reported as an error.
mlir::LogicalResult runTransaction(mlir::Operation *op, mlir::PatternRewriter &rewriter,
                                   llvm::function_ref<mlir::LogicalResult()> handler);

} // namespace tenon
