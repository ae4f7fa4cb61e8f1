// Asking handlers whether they take a composite or a custom call.
#pragma once

#include "tenon/TargetRegistry.h"

namespace tenon {

enum class Outcome { Rewritten, Declined, Failed };

struct Answer {
  Outcome outcome;
  /// One for each handler that declined.
  llvm::SmallVector<std::string, 1> reasons;
};

TargetRegistry::Key getKey(mlir::Operation *op);

/// Runs `handler`. It has failed if it emits an error, whatever it returns.
Answer ask(mlir::PatternRewriter &rewriter, llvm::function_ref<mlir::LogicalResult()> handler);

/// Asks the entries that `registry` has for `op`: a custom call's handler, and then its lowering.
Answer offer(mlir::Operation *op, const TargetRegistry &registry, mlir::PatternRewriter &rewriter);

} // namespace tenon
