#pragma once

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Narrows what sorts are known to be read for, once folding has turned their readers into slices.
void populateSortNarrowingPatterns(mlir::RewritePatternSet &patterns);

} // namespace tenon
