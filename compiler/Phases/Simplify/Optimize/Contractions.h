#pragma once

#include "Core/Ops/Tuning.h"

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Folds transposes and reshapes into the dimension numbers of products and convolutions.
void populateContractionPatterns(mlir::RewritePatternSet &patterns, const Tuning &tuning);

// The patterns above include the following.

/// Writes complex products as real ones.
void populateComplexProductPatterns(mlir::RewritePatternSet &patterns, const Tuning &tuning);

/// Writes a product whose columns are used in slices as one for each.
void populateSlicedProductPatterns(mlir::RewritePatternSet &patterns, const Tuning &tuning);

} // namespace tenon
