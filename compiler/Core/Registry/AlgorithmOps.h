// `stablehlo.cholesky` and `stablehlo.triangular_solve` stand for whole algorithms, and handlers
// supply them.
#pragma once

#include "mlir/IR/PatternMatch.h"

namespace tenon {

bool isAlgorithmOp(mlir::Operation *op);

/// Replaces `op` by a custom call whose target is the op's name, and returns the call. It takes
/// and gives floats where the op has quantized tensors.
mlir::Operation *replaceByCustomCall(mlir::Operation *op, mlir::RewriterBase &rewriter);

} // namespace tenon
