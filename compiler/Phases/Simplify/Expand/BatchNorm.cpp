#include "Core/Ops/Builder.h"
#include "Phases/Simplify/Expand/Patterns.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {

/// The steps that the three batch norm ops share. A statistic has one element for each feature.
/// They work in f32 at least: a narrower float may hold neither the count, the sums nor epsilon.
class BatchNorm : public TensorBuilder {
public:
  template <typename Op>
  BatchNorm(OpBuilder &builder, Op op)
      : TensorBuilder(builder, op), operand(widen(op.getOperand())), feature(op.getFeatureIndex()),
        epsilon(FloatAttr::get(getElementType(operand), op.getEpsilon().convertToDouble())) {}

  Value widen(Value value) {
    Type element = getElementType(value);
    return element.isF64() ? value : convert(value, Float32Type::get(element.getContext()));
  }

  void replace(PatternRewriter &rewriter, Operation *op, ValueRange results) {
    Type element = getElementType(op->getResult(0));
    rewriter.replaceOp(op,
                       llvm::map_to_vector(results, [&](Value v) { return convert(v, element); }));
  }

  Value spread(Value statistic) {
    return broadcast(widen(statistic), getExtents(operand), feature);
  }
  Value sum(Value values) {
    return reduce<AddOp>(widen(values), getOtherDims(getRank(values), feature));
  }
  Value center(Value mean) { return apply<SubtractOp>(operand, spread(mean)); }

  Value mean(Value values) {
    Value total = sum(values);
    int64_t count =
        llvm::product_of(pick(getSizes(values), getOtherDims(getRank(values), feature)));
    return apply<DivOp>(total, splatLike(total, count));
  }

  Value deviation(Value variance) {
    return apply<SqrtOp>(apply<AddOp>(widen(variance), splat(epsilon, getExtents(variance))));
  }

  Value normalize(Value centered, Value variance, Value scale, Value offset) {
    Value normal = apply<DivOp>(centered, spread(deviation(variance)));
    return apply<AddOp>(apply<MulOp>(spread(scale), normal), spread(offset));
  }

private:
  Value operand;
  int64_t feature;
  FloatAttr epsilon;
};

} // namespace

static LogicalResult expandInference(BatchNormInferenceOp op, PatternRewriter &rewriter) {
  BatchNorm b(rewriter, op);
  b.replace(rewriter, op,
            b.normalize(b.center(op.getMean()), op.getVariance(), op.getScale(), op.getOffset()));
  return success();
}

static LogicalResult expandTraining(BatchNormTrainingOp op, PatternRewriter &rewriter) {
  BatchNorm b(rewriter, op);
  Value mean = b.mean(op.getOperand());
  Value centered = b.center(mean);
  Value variance = b.mean(b.apply<MulOp>(centered, centered));
  b.replace(rewriter, op,
            {b.normalize(centered, variance, op.getScale(), op.getOffset()), mean, variance});
  return success();
}

static LogicalResult expandGradient(BatchNormGradOp op, PatternRewriter &rewriter) {
  BatchNorm b(rewriter, op);
  Value gradient = b.widen(op.getGradOutput()), deviation = b.deviation(op.getVariance());
  Value normal = b.apply<DivOp>(b.center(op.getMean()), b.spread(deviation));
  Value weighted = b.apply<MulOp>(gradient, normal);
  // The gradient, less its parts along the directions that normalising removes.
  Value projected = b.apply<SubtractOp>(b.apply<SubtractOp>(gradient, b.spread(b.mean(gradient))),
                                        b.apply<MulOp>(normal, b.spread(b.mean(weighted))));
  Value gain = b.spread(b.apply<DivOp>(b.widen(op.getScale()), deviation));
  b.replace(rewriter, op, {b.apply<MulOp>(gain, projected), b.sum(weighted), b.sum(gradient)});
  return success();
}

void populateBatchNormPatterns(RewritePatternSet &patterns) {
  patterns.add(expandInference).add(expandTraining).add(expandGradient);
}

} // namespace tenon
