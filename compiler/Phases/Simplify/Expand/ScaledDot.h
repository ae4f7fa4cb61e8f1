#pragma once

#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Makes `op` a plain product, of factors that have been scaled and made dense.
mlir::LogicalResult expandScaledDot(mlir::RewriterBase &rewriter, stablehlo::DotGeneralOp op);

} // namespace tenon
