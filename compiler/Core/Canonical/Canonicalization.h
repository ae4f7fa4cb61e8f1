// The rewrites of StableHLO that keep every value and pay on every target.
#pragma once

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// For a program that holds only the core, as `--tenon-check-core` defines it.
void populateCanonicalPatterns(mlir::RewritePatternSet &patterns);

/// Makes the same patterns StableHLO's canonicalization patterns. They then meet any program, and
/// leave alone the ops that are not in the core's form.
void registerCanonicalization(mlir::DialectRegistry &registry);

} // namespace tenon
