// The CHLO ops that are not element ops.
#include "tenon/Dialect/CHLO.h"
#include "Core/Ops/LoopBuilder.h"
#include "Phases/Simplify/Expand/Patterns.h"

#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// The operands of a `chlo.broadcast_*` op, each in the shape of its result.
static SmallVector<Value> broadcastOperands(TensorBuilder &b, Operation *op) {
  Extents shape = getExtents(op->getResult(0));
  return llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return b.broadcast(operand, shape, getBroadcastDims(op, operand));
  });
}

template <typename Op, typename CoreOp>
static LogicalResult expandBroadcasting(Op op, PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  rewriter.replaceOp(op,
                     b.applyAs<CoreOp>(getElementType(op.getResult()), broadcastOperands(b, op)));
  return success();
}

static LogicalResult expandCompare(chlo::BroadcastCompareOp op, PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  SmallVector<Value> operands = broadcastOperands(b, op);
  auto direction = static_cast<ComparisonDirection>(op.getComparisonDirection());
  Value result = b.compare(direction, operands[0], operands[1]);
  if (op.getCompareType() == chlo::ComparisonType::TOTALORDER &&
      isa<FloatType>(getElementType(op.getLhs())))
    result.getDefiningOp<CompareOp>().setCompareType(ComparisonType::TOTALORDER);
  rewriter.replaceOp(op, result);
  return success();
}

static LogicalResult expandConstant(chlo::ConstantOp op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<stablehlo::ConstantOp>(op, op.getValue());
  return success();
}

static LogicalResult expandConstantLike(chlo::ConstantLikeOp op, PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  Attribute value = op.getValue();
  if (auto number = dyn_cast<complex::NumberAttr>(value)) {
    Type part = cast<ComplexType>(number.getType()).getElementType();
    value = rewriter.getArrayAttr(
        {FloatAttr::get(part, number.getReal()), FloatAttr::get(part, number.getImag())});
  } else if (!isa<IntegerAttr, FloatAttr>(value)) {
    return failure();
  }
  rewriter.replaceOp(op,
                     b.splat(value, getElementType(op.getResult()), getExtents(op.getResult())));
  return success();
}

SmallVector<Value> buildTopK(OpBuilder &builder, Operation *op, Value values, AffineExpr k) {
  TensorBuilder b(builder, op);
  int64_t last = getRank(values) - 1;
  Type element = getElementType(values), index = getElementType(op->getResult(1));
  SmallVector<Value> inputs{values, b.iota(getExtents(values), index, last)};
  auto sort = SortOp::create(builder, op->getLoc(), ValueRange(inputs).getTypes(), inputs, last,
                             /*is_stable=*/true);
  b.fillRegion(sort.getComparator(), {element, element, index, index}, [&](ValueRange pair) {
    Value before = b.compare(ComparisonDirection::GT, pair[0], pair[1]);
    if (isa<FloatType>(element))
      before.getDefiningOp<CompareOp>().setCompareType(ComparisonType::TOTALORDER);
    return before;
  });
  Extents shape = getExtents(values);
  shape.back() = k;
  return llvm::map_to_vector(sort.getResults(), [&](Value sorted) {
    return b.sliceToShape(sorted, Dims(last + 1, 0), shape, Dims(last + 1, 1));
  });
}

static LogicalResult expandTopK(chlo::TopKOp op, PatternRewriter &rewriter) {
  rewriter.replaceOp(
      op, buildTopK(rewriter, op, op.getOperand(), rewriter.getAffineConstantExpr(op.getK())));
  return success();
}

/// The body sees the slices in order, so it need not be associative.
static LogicalResult expandScan(chlo::ScanOp op, PatternRewriter &rewriter) {
  LoopBuilder b(rewriter, op);
  int64_t dim = op.getDimension();
  size_t outputs = op.getOutputs().size();
  int64_t steps = getSizes(outputs ? op.getOutputs()[0] : op.getInputs()[0])[dim];
  LoopBuilder::Values inits;
  for (Type type : op.getOutputs().getTypes())
    inits.push_back(b.zeros(type));
  llvm::append_range(inits, op.getInits());
  rewriter.replaceOp(op, b.loop(steps, inits, [&](Value step, ValueRange carries) {
    Value position = op.getIsReverse() ? b.sub(b.index(steps - 1), step) : step;
    LoopBuilder::Values arguments = b.loadEach(op.getInputs(), position, dim);
    llvm::append_range(arguments, carries.drop_front(outputs));
    LoopBuilder::Values results = b.call(op.getBody(), arguments);
    llvm::copy(b.storeEach(carries.take_front(outputs), ArrayRef(results).take_front(outputs),
                           position, dim),
               results.begin());
    return results;
  }));
  return success();
}

void populateChloPatterns(RewritePatternSet &patterns) {
  patterns.add(expandConstant).add(expandConstantLike).add(expandTopK).add(expandScan);
  patterns.add(expandCompare);
  patterns.add(expandBroadcasting<chlo::BroadcastAddOp, AddOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastAndOp, AndOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastAtan2Op, Atan2Op>);
  patterns.add(expandBroadcasting<chlo::BroadcastComplexOp, ComplexOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastDivOp, DivOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastMaxOp, MaxOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastMinOp, MinOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastMulOp, MulOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastNextAfterOp, chlo::NextAfterOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastOrOp, OrOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastPolygammaOp, chlo::PolygammaOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastPowOp, PowOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastRemOp, RemOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastSelectOp, SelectOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastShiftLeftOp, ShiftLeftOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastShiftRightArithmeticOp, ShiftRightArithmeticOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastShiftRightLogicalOp, ShiftRightLogicalOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastSubOp, SubtractOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastXorOp, XorOp>);
  patterns.add(expandBroadcasting<chlo::BroadcastZetaOp, chlo::ZetaOp>);
}

} // namespace tenon
