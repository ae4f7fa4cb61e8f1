#pragma once

#include "Core/Ops/Tuning.h"

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Folds transposes and reshapes into the dimension numbers of products and convolutions.
void populateContractionPatterns(mlir::RewritePatternSet &patterns, const Tuning &tuning);

/// Writes complex products as real ones. The patterns above include these.
void populateComplexProductPatterns(mlir::RewritePatternSet &patterns, const Tuning &tuning);

} // namespace tenon
