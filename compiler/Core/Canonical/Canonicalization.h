// The rewrites of StableHLO that pay on every target, and keep to docs/reference/numerics.md.
#pragma once

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tenon {

/// For a program that holds only the core, as `--tenon-check-core` defines it.
void populateCanonicalPatterns(mlir::RewritePatternSet &patterns);

/// Makes the same patterns StableHLO's canonicalization patterns. They then meet any program, and
/// leave alone the ops that are not in the core's form.
void registerCanonicalization(mlir::DialectRegistry &registry);

/// While the result lives, a canonicalizer that starts only folds StableHLO's ops.
[[nodiscard]] llvm::SaveAndRestore<bool> suspendCanonicalization(mlir::MLIRContext &context);

} // namespace tenon
