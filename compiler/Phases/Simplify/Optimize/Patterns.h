#pragma once

#include "Core/Ops/Tuning.h"

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Computes the ops whose operands are small constants, where the result is exactly specified.
void populateConstantPatterns(mlir::RewritePatternSet &patterns);

/// Identities of element ops.
void populateAlgebraPatterns(mlir::RewritePatternSet &patterns);

/// Collapses chains of broadcasts, reshapes and transposes, and moves broadcasts towards the users.
void populateShapePatterns(mlir::RewritePatternSet &patterns);

/// Slices, updates, gathers and scatters.
void populateIndexingPatterns(mlir::RewritePatternSet &patterns);

/// Folds transposes and reshapes into the dimension numbers of products and convolutions.
void populateContractionPatterns(mlir::RewritePatternSet &patterns, const Tuning &tuning);

/// Lets a pattern replace its op and succeed in one statement.
inline mlir::LogicalResult replace(mlir::PatternRewriter &rewriter, mlir::Operation *op,
                                   mlir::ValueRange values) {
  rewriter.replaceOp(op, values);
  return mlir::success();
}

} // namespace tenon
