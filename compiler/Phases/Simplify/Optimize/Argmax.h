#pragma once

#include "Core/Ops/Tuning.h"

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Turns a long argmax or argmin into two reductions that may run in any order.
void populateArgmaxPatterns(mlir::RewritePatternSet &patterns, const Tuning &tuning);

} // namespace tenon
