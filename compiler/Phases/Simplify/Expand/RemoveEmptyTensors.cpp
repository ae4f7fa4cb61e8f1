#include "Core/Ops/Builder.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_REMOVEEMPTYTENSORSPASS
#include "Phases/Simplify/Passes.h.inc"

static bool isEmpty(Value value) { return isEmptyTensor(value.getType()); }

/// Replaces each result of `op` by a broadcast of the matching scalar.
static LogicalResult replaceByFill(PatternRewriter &rewriter, Operation *op, ValueRange scalars) {
  TensorBuilder b(rewriter, op);
  SmallVector<Value> filled;
  for (auto [scalar, result] : llvm::zip_equal(scalars, op->getResults()))
    filled.push_back(b.broadcast(scalar, getExtents(result)));
  rewriter.replaceOp(op, filled);
  return success();
}

static LogicalResult replaceByZeros(PatternRewriter &rewriter, Operation *op) {
  rewriter.replaceOp(op, TensorBuilder(rewriter, op).zeros(op->getResult(0).getType()));
  return success();
}

template <typename Op>
static LogicalResult sumNothing(Op op, PatternRewriter &rewriter) {
  return isEmpty(op.getLhs()) || isEmpty(op.getRhs()) ? replaceByZeros(rewriter, op) : failure();
}

static LogicalResult reduceNothing(ReduceOp op, PatternRewriter &rewriter) {
  if (!isEmpty(op.getInputs()[0]) || !isScalarRegion(op.getBody()))
    return failure();
  return replaceByFill(rewriter, op, op.getInitValues());
}

static LogicalResult padNothing(PadOp op, PatternRewriter &rewriter) {
  return isEmpty(op.getOperand()) ? replaceByFill(rewriter, op, op.getPaddingValue()) : failure();
}

static LogicalResult scatterNoSource(SelectAndScatterOp op, PatternRewriter &rewriter) {
  return isEmpty(op.getSource()) ? replaceByFill(rewriter, op, op.getInitValue()) : failure();
}

/// Every window holds only padding, so one window gives the value of all.
static LogicalResult reducePadding(ReduceWindowOp op, PatternRewriter &rewriter) {
  if (!isEmpty(op.getInputs()[0]) || isEmpty(op.getResult(0)) || !isScalarRegion(op.getBody()))
    return failure();
  TensorBuilder b(rewriter, op);
  Extents window = b.getShape(op.getWindowDimensions());
  auto inputs = llvm::map_to_vector(op.getInitValues(),
                                    [&](Value init) { return b.broadcast(init, window); });
  auto reduce = ReduceOp::create(rewriter, op.getLoc(), op.getInitValues().getTypes(), inputs,
                                 op.getInitValues(), getOtherDims(window.size(), {}));
  reduce.getBody().takeBody(op.getBody());
  return replaceByFill(rewriter, op, reduce.getResults());
}

static LogicalResult dropEmptyPieces(ConcatenateOp op, PatternRewriter &rewriter) {
  auto pieces = llvm::filter_to_vector(op.getInputs(), std::not_fn(isEmpty));
  if (pieces.empty() || pieces.size() == op->getNumOperands())
    return failure();
  if (pieces.size() == 1)
    rewriter.replaceOp(op, pieces);
  else
    rewriter.modifyOpInPlace(op, [&] { op->setOperands(pieces); });
  return success();
}

static LogicalResult updateNothing(DynamicUpdateSliceOp op, PatternRewriter &rewriter) {
  if (!isEmpty(op.getUpdate()))
    return failure();
  rewriter.replaceOp(op, op.getOperand());
  return success();
}

/// Index vectors of length 1 that hold 0, in place of vectors of length 0. They address a unit
/// dimension that the caller appends to the operand.
static Value getZeroIndices(TensorBuilder &b, Value indices, int64_t vectorDim) {
  Extents shape = getExtents(indices);
  shape[vectorDim] = getAffineConstantExpr(1, indices.getContext());
  return b.zeros(getTensorType(shape, getElementType(indices)));
}

static Dims append(ArrayRef<int64_t> dims, int64_t last) {
  Dims longer(dims);
  longer.push_back(last);
  return longer;
}

static LogicalResult gatherFromEmpty(GatherOp op, PatternRewriter &rewriter) {
  if (isEmpty(op.getOperand()) || isEmpty(op.getResult()))
    return replaceByZeros(rewriter, op);
  if (!isEmpty(op.getStartIndices()))
    return failure();
  TensorBuilder b(rewriter, op);
  GatherDimensionNumbersAttr dims = op.getDimensionNumbers();
  int64_t added = getRank(op.getOperand());
  rewriter.modifyOpInPlace(op, [&] {
    op->setOperands({b.appendUnitDim(op.getOperand()),
                     getZeroIndices(b, op.getStartIndices(), dims.getIndexVectorDim())});
    op.setSliceSizes(append(op.getSliceSizes(), 1));
    op.setDimensionNumbersAttr(GatherDimensionNumbersAttr::get(
        op.getContext(), dims.getOffsetDims(), append(dims.getCollapsedSliceDims(), added),
        dims.getOperandBatchingDims(), dims.getStartIndicesBatchingDims(), {added},
        dims.getIndexVectorDim()));
  });
  return success();
}

static LogicalResult scatterWithEmpty(ScatterOp op, PatternRewriter &rewriter) {
  if (isEmpty(op.getInputs()[0]) || isEmpty(op.getUpdates()[0])) {
    rewriter.replaceOp(op, op.getInputs());
    return success();
  }
  if (!isEmpty(op.getScatterIndices()))
    return failure();
  TensorBuilder b(rewriter, op);
  ScatterDimensionNumbersAttr dims = op.getScatterDimensionNumbers();
  int64_t added = getRank(op.getResult(0));
  SmallVector<Value> operands;
  for (Value input : op.getInputs())
    operands.push_back(b.appendUnitDim(input));
  SmallVector<Type> types(ValueRange(operands).getTypes());
  operands.push_back(getZeroIndices(b, op.getScatterIndices(), dims.getIndexVectorDim()));
  llvm::append_range(operands, op.getUpdates());

  auto scatter = cast<ScatterOp>(recreate(rewriter, op, operands, types));
  scatter.setScatterDimensionNumbersAttr(ScatterDimensionNumbersAttr::get(
      op.getContext(), dims.getUpdateWindowDims(), append(dims.getInsertedWindowDims(), added),
      dims.getInputBatchingDims(), dims.getScatterIndicesBatchingDims(), {added},
      dims.getIndexVectorDim()));
  Extents shape = getExtents(op.getResult(0));
  rewriter.replaceOp(op, llvm::map_to_vector(scatter.getResults(),
                                             [&](Value full) { return b.reshape(full, shape); }));
  return success();
}

/// A constant's shape is static, so one with run-time extents beside its zero is a reshape.
static Value createEmpty(OpBuilder &builder, Value like) {
  RankedTensorType type = getType(like);
  auto flat = RankedTensorType::get({0}, type.getElementType());
  Value empty = stablehlo::ConstantOp::create(
      builder, like.getLoc(),
      DenseElementsAttr::getFromRawBuffer(isStatic(like) ? type : flat, {}));
  return isStatic(like) ? empty : stablehlo::ReshapeOp::create(builder, like.getLoc(), type, empty);
}

/// Leaves the ops that make empty tensors, and the carries that hold them, dead.
static void replaceEmptyValuesByConstants(func::FuncOp function) {
  auto builder = OpBuilder::atBlockBegin(&function.front());
  auto replace = [&](ValueRange values) {
    for (Value value : values)
      if (isEmpty(value) && !value.use_empty())
        value.replaceAllUsesWith(createEmpty(builder, value));
  };
  function.walk([&](Operation *op) {
    if (!isa<stablehlo::ConstantOp>(op))
      replace(op->getResults());
    for (Region &region : op->getRegions())
      replace(region.getArguments());
  });
}

namespace {
struct RemoveEmptyTensorsPass : impl::RemoveEmptyTensorsPassBase<RemoveEmptyTensorsPass> {
  void runOnOperation() override {
    if (getOperation().isExternal())
      return;
    RewritePatternSet patterns(&getContext());
    patterns.add(sumNothing<DotGeneralOp>).add(sumNothing<ConvolutionOp>).add(reduceNothing);
    patterns.add(padNothing).add(scatterNoSource).add(reducePadding).add(dropEmptyPieces);
    patterns.add(updateNothing).add(gatherFromEmpty).add(scatterWithEmpty);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    replaceEmptyValuesByConstants(getOperation());
  }
};
} // namespace

} // namespace tenon
