// The families of canonical patterns.
#pragma once

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Computes the ops whose operands are small constants, where the result is exactly specified.
void populateConstantPatterns(mlir::RewritePatternSet &patterns);

/// Identities of element ops.
void populateAlgebraPatterns(mlir::RewritePatternSet &patterns);

/// Collapses chains of broadcasts, reshapes and transposes, and moves broadcasts towards the users.
void populateShapePatterns(mlir::RewritePatternSet &patterns);

/// Joins nested concatenates, makes them where they save a pass, and drops those that are undone.
void populateConcatenatePatterns(mlir::RewritePatternSet &patterns);

/// Slices, updates, gathers and scatters.
void populateIndexingPatterns(mlir::RewritePatternSet &patterns);

/// Products and reductions of broadcasts.
void populateRepeatPatterns(mlir::RewritePatternSet &patterns);

/// Lets a pattern replace its op and succeed in one statement.
inline mlir::LogicalResult replace(mlir::PatternRewriter &rewriter, mlir::Operation *op,
                                   mlir::ValueRange values) {
  rewriter.replaceOp(op, values);
  return mlir::success();
}

} // namespace tenon
