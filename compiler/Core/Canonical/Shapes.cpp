// In normal form a broadcast repeats elements and does nothing else: its operand has no unit
// dimensions and keeps their order.
#include "Core/Canonical/Patterns.h"
#include "Core/Ops/Builder.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static BroadcastInDimOp getNormalBroadcast(Value value) {
  auto op = value.getDefiningOp<BroadcastInDimOp>();
  bool isNormal = op && llvm::is_sorted(op.getBroadcastDimensions()) &&
                  !llvm::is_contained(getSizes(op.getOperand()), 1);
  return isNormal ? op : nullptr;
}

static LogicalResult normalizeBroadcast(BroadcastInDimOp op, PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  Value operand = op.getOperand();
  Extents shape = getExtents(op.getResult());
  ArrayRef<int64_t> dims = op.getBroadcastDimensions();
  if (auto inner = operand.getDefiningOp<BroadcastInDimOp>())
    return replace(
        rewriter, op,
        b.broadcast(inner.getOperand(), shape, pick(dims, inner.getBroadcastDimensions())));
  if (!getNormalBroadcast(op)) {
    Dims wide = pick(dims, getWideDims(operand)), order = getSortingPermutation(wide);
    return replace(rewriter, op,
                   b.broadcast(b.transpose(b.squeeze(operand), order), shape, pick(wide, order)));
  }
  if (dims.size() == getWideDims(op.getResult()).size())
    return replace(rewriter, op, b.reshape(operand, shape));
  return failure();
}

static LogicalResult simplifyReshape(stablehlo::ReshapeOp op, PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  Value operand = op.getOperand();
  Extents shape = getExtents(op.getResult());
  if (operand.getDefiningOp<stablehlo::ReshapeOp>())
    return replace(rewriter, op, b.reshape(operand, shape));

  BroadcastInDimOp broadcast = getNormalBroadcast(operand);
  if (!broadcast)
    return failure();
  Dims dims;
  for (const ReshapeGroup &group : getReshapeGroups(op)) {
    size_t stored = getPositions(group.from, broadcast.getBroadcastDimensions()).size();
    if (stored == group.from.size())
      dims.append(group.to);
    else if (stored != 0)
      return rewriter.notifyMatchFailure(op, "it merges repeated and stored dimensions");
  }
  return replace(rewriter, op,
                 b.broadcast(b.reshape(broadcast.getOperand(), pick(shape, dims)), shape, dims));
}

static LogicalResult simplifyTranspose(TransposeOp op, PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  Value operand = op.getOperand();
  Extents shape = getExtents(op.getResult());
  ArrayRef<int64_t> permutation = op.getPermutation();
  Dims inverse = invertPermutationVector(permutation);
  if (llvm::is_sorted(pick(inverse, getWideDims(operand))))
    return replace(rewriter, op, b.reshape(operand, shape));
  if (operand.getDefiningOp<TransposeOp>())
    return replace(rewriter, op, b.transpose(operand, permutation));
  if (auto iota = operand.getDefiningOp<IotaOp>())
    return replace(rewriter, op,
                   b.iota(shape, getElementType(operand), inverse[iota.getIotaDimension()]));
  if (auto broadcast = operand.getDefiningOp<BroadcastInDimOp>())
    return replace(rewriter, op,
                   b.broadcast(broadcast.getOperand(), shape,
                               pick(inverse, broadcast.getBroadcastDimensions())));
  return failure();
}

static LogicalResult simplifyReverse(ReverseOp op, PatternRewriter &rewriter) {
  auto inner = op.getOperand().getDefiningOp<ReverseOp>();
  if (inner && inner.getDimensions() == op.getDimensions())
    return replace(rewriter, op, inner.getOperand());
  return failure();
}

static LogicalResult zeroUnitIota(IotaOp op, PatternRewriter &rewriter) {
  if (getSizes(op.getResult())[op.getIotaDimension()] != 1)
    return failure();
  return replace(rewriter, op, TensorBuilder(rewriter, op).zeros(op.getType()));
}

namespace {
/// Applies an element op before its operands are broadcast, on the dimensions along which they
/// vary.
struct SinkBroadcasts : RewritePattern {
  explicit SinkBroadcasts(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/0, context) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (!isElementOp(op) || getRank(op->getResult(0)) == 0)
      return failure();
    Dims varying;
    for (Value operand : op->getOperands()) {
      if (BroadcastInDimOp broadcast = getNormalBroadcast(operand))
        llvm::append_range(varying, broadcast.getBroadcastDimensions());
      else if (!getSplat(operand))
        return failure();
    }
    llvm::sort(varying);
    varying.erase(llvm::unique(varying), varying.end());
    Extents shape = getExtents(op->getResult(0));
    if (varying.size() == shape.size())
      return rewriter.notifyMatchFailure(op, "the result varies along every dimension");

    TensorBuilder b(rewriter, op);
    Extents small = pick(shape, varying);
    auto shrink = [&](Value operand) {
      if (BroadcastInDimOp broadcast = getNormalBroadcast(operand))
        return b.broadcast(broadcast.getOperand(), small,
                           getPositions(broadcast.getBroadcastDimensions(), varying));
      return b.splat(getSplat(operand), getElementType(operand), small);
    };
    Value result = b.reapply(op, llvm::map_to_vector(op->getOperands(), shrink));
    return replace(rewriter, op, b.broadcast(result, shape, varying));
  }
};

/// Applies an element op before the transpose of its operands, where it can fuse with their
/// producer, and leaves the transpose for a product to absorb.
struct SinkTransposes : RewritePattern {
  explicit SinkTransposes(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/0, context) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (!isElementOp(op))
      return failure();
    TransposeOp common;
    for (Value operand : op->getOperands()) {
      auto transpose = operand.getDefiningOp<TransposeOp>();
      if (!transpose && getSplat(operand))
        continue;
      if (!transpose || !transpose->hasOneUse() ||
          (common && common.getPermutation() != transpose.getPermutation()))
        return failure();
      common = transpose;
    }
    if (!common)
      return failure();

    TensorBuilder b(rewriter, op);
    Dims inverse = invertPermutationVector(common.getPermutation());
    Value result = b.reapply(op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                               return b.transpose(operand, inverse);
                             }));
    return replace(rewriter, op, b.transpose(result, common.getPermutation()));
  }
};
} // namespace

void populateShapePatterns(RewritePatternSet &patterns) {
  patterns.add(normalizeBroadcast).add(simplifyReshape).add(simplifyTranspose);
  patterns.add(simplifyReverse).add(zeroUnitIota);
  patterns.add<SinkBroadcasts, SinkTransposes>(patterns.getContext());
}

} // namespace tenon
