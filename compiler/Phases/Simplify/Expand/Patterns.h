// Each pattern builds only core ops, so one walk applies a whole set.
#pragma once

#include "Core/Ops/Tuning.h"
#include "tenon/Dialect/CHLO.h"

#include "mlir/IR/PatternMatch.h"

namespace tenon {

/// Ops that the core expresses in a few steps: dot, einsum, map, top_k and the like.
void populateRareOpPatterns(mlir::RewritePatternSet &patterns, const Tuning &tuning);

void populateBatchNormPatterns(mlir::RewritePatternSet &patterns);
void populateBitcastPatterns(mlir::RewritePatternSet &patterns);

void populateChloPatterns(mlir::RewritePatternSet &patterns);
/// Builds before `op`, whose second result has the type of the positions, the `k` largest `values`
/// along the last dimension and their positions.
llvm::SmallVector<mlir::Value> buildTopK(mlir::OpBuilder &builder, mlir::Operation *op,
                                         mlir::Value values, mlir::AffineExpr k);
void populateRaggedDotPatterns(mlir::RewritePatternSet &patterns, const Tuning &tuning);

/// Sorts of which only the first few places are read, as in a top-k.
void populatePartialSortPatterns(mlir::RewritePatternSet &patterns);

/// Reductions and scatters of several tensors that have nothing to do with each other.
void populateVariadicPatterns(mlir::RewritePatternSet &patterns);

/// The broadcasts and conversions that core ops may leave implicit.
void populateImplicitOperandPatterns(mlir::RewritePatternSet &patterns);

} // namespace tenon
