#include "Core/Canonical/Patterns.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/SmallConstants.h"

using namespace mlir;

namespace tenon {

namespace {
struct FoldSmallConstants : RewritePattern {
  explicit FoldSmallConstants(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/2, context) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    DenseElementsAttr value = computeSmallConstant(op);
    return value ? replace(rewriter, op, TensorBuilder(rewriter, op).constant(value)) : failure();
  }
};
} // namespace

void populateConstantPatterns(RewritePatternSet &patterns) {
  patterns.add<FoldSmallConstants>(patterns.getContext());
}

} // namespace tenon
