#include "Core/Ops/Builder.h"
#include "Core/Rewrites/WidenSums.h"
#include "Phases/Simplify/Expand/Patterns.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// Reducers may hold only element ops, and JAX leaves rank-0 broadcasts and reshapes in them.
template <typename Op>
static LogicalResult removeIdentity(Op op, PatternRewriter &rewriter) {
  if (op.getOperand().getType() != op.getType())
    return failure();
  if constexpr (std::is_same_v<Op, BroadcastInDimOp>)
    if (!llvm::is_sorted(op.getBroadcastDimensions()))
      return failure();
  rewriter.replaceOp(op, op.getOperand());
  return success();
}

template <typename Op>
static LogicalResult broadcastScalars(Op op, PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  rewriter.modifyOpInPlace(op, [&] {
    for (OpOperand &operand : op->getOpOperands())
      if (getRank(operand.get()) == 0)
        operand.set(b.broadcast(operand.get(), getExtents(op.getResult())));
  });
  return success();
}

template <typename Op>
static LogicalResult matchFactors(Op op, PatternRewriter &rewriter) {
  Type lhs = getElementType(op.getLhs()), rhs = getElementType(op.getRhs());
  if (lhs == rhs)
    return failure();
  Type common = isWidening(lhs, rhs)   ? rhs
                : isWidening(rhs, lhs) ? lhs
                                       : getElementType(op.getResult());
  TensorBuilder b(rewriter, op);
  rewriter.modifyOpInPlace(op, [&] {
    op->setOperands({b.convert(op.getLhs(), common), b.convert(op.getRhs(), common)});
  });
  return success();
}

/// Reduce, reduce_window and scatter start and end with one operand for each result, and the
/// results have the reducer's element types.
template <typename Op>
static LogicalResult matchReducer(Op op, PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  size_t count = op->getNumResults();
  rewriter.modifyOpInPlace(op, [&] {
    for (auto group : {op->getOpOperands().take_front(count), op->getOpOperands().take_back(count)})
      for (auto [operand, result] : llvm::zip_equal(group, op->getResults()))
        operand.set(b.convert(operand.get(), getElementType(result)));
  });
  return success();
}

static LogicalResult matchScatterRegion(SelectAndScatterOp op, PatternRewriter &rewriter) {
  Type narrow = getElementType(op.getOperand()), wide = getElementType(op.getResult());
  if (narrow == wide)
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    for (OpOperand &operand : op->getOpOperands())
      operand.set(TensorBuilder(rewriter, op).convert(operand.get(), wide));
    widenSelection(rewriter, op.getSelect(), wide);
  });
  return success();
}

/// A collapsed dimension may have a slice size of 0, yet one element is read along it.
static LogicalResult readCollapsedDims(GatherOp op, PatternRewriter &rewriter) {
  Dims sizes(op.getSliceSizes());
  for (int64_t dim : op.getDimensionNumbers().getCollapsedSliceDims())
    if (getSizes(op.getOperand())[dim] != 0)
      sizes[dim] = 1;
  rewriter.modifyOpInPlace(op, [&] { op.setSliceSizes(sizes); });
  return success();
}

static LogicalResult countFromFront(SortOp op, PatternRewriter &rewriter) {
  if (op.getDimension() >= 0)
    return failure();
  rewriter.modifyOpInPlace(op,
                           [&] { op.setDimension(op.getDimension() + getRank(op.getResult(0))); });
  return success();
}

void populateImplicitOperandPatterns(RewritePatternSet &patterns) {
  patterns.add(removeIdentity<BroadcastInDimOp>).add(removeIdentity<stablehlo::ReshapeOp>);
  patterns.add(removeIdentity<ConvertOp>).add(countFromFront);
  patterns.add(broadcastScalars<SelectOp>).add(broadcastScalars<ClampOp>);
  patterns.add(matchFactors<DotGeneralOp>).add(matchFactors<ConvolutionOp>);
  patterns.add(matchReducer<ReduceOp>).add(matchReducer<ReduceWindowOp>);
  patterns.add(matchReducer<ScatterOp>).add(matchScatterRegion).add(readCollapsedDims);
}

} // namespace tenon
