// Products and reductions of broadcasts, as the gradient of a sum or a mean has them.
#include "Core/Canonical/Patterns.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/Reducers.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// Those of `dims` along which `value` is seen to repeat its elements.
static Dims getRepeated(Value value, ArrayRef<int64_t> dims) {
  auto broadcast = value.getDefiningOp<BroadcastInDimOp>();
  return llvm::filter_to_vector(dims, [&](int64_t dim) {
    return getSizes(value)[dim] != 1 &&
           (broadcast ? !llvm::is_contained(broadcast.getBroadcastDimensions(), dim)
                      : bool(getSplat(value)));
  });
}

/// Such a `value` with just its dimensions `kept`.
static Value dropRepeats(TensorBuilder &b, Value value, ArrayRef<int64_t> kept) {
  auto broadcast = value.getDefiningOp<BroadcastInDimOp>();
  if (!broadcast)
    return b.splat(getSplat(value), getElementType(value), pick(getExtents(value), kept));
  return b.broadcast(broadcast.getOperand(), pick(getExtents(value), kept),
                     getPositions(broadcast.getBroadcastDimensions(), kept));
}

/// Equal rows or columns of an operand give equal ones of the result.
static LogicalResult multiplyOnce(DotGeneralOp op, PatternRewriter &rewriter) {
  DotDims dims(op);
  int64_t first = dims.batch[0].size();
  for (int side : {0, 1}) {
    Value operand = op->getOperand(side);
    Dims free = dims.getFree(side, getRank(operand)), repeated = getRepeated(operand, free);
    if (repeated.empty() || !op->getDiscardableAttrs().empty() || op.getAlgorithmAttr()) {
      first += free.size();
      continue;
    }
    TensorBuilder b(rewriter, op);
    Dims kept = getOtherDims(getRank(operand), repeated);
    SmallVector<Value> operands(op->getOperands());
    operands[side] = dropRepeats(b, operand, kept);
    dims.batch[side] = getPositions(dims.batch[side], kept);
    dims.contracting[side] = getPositions(dims.contracting[side], kept);
    Value once = b.dot(operands[0], operands[1], dims, getElementType(op.getResult()),
                       op.getPrecisionConfigAttr());
    Dims added = llvm::map_to_vector(getPositions(repeated, free),
                                     [&](int64_t place) { return first + place; });
    return replace(rewriter, op,
                   b.broadcast(once, getExtents(op.getResult()), getOtherDims(getRank(op), added)));
  }
  return failure();
}

/// A sum of equal terms is a multiple of one, and their extreme is one of them.
static LogicalResult reduceOnce(ReduceOp op, PatternRewriter &rewriter) {
  Value input = op.getInputs()[0];
  if (op.getNumResults() != 1 || !isStatic(input))
    return failure();
  Dims others = getOtherDims(getRank(input), op.getDimensions());
  Operation *combiner = Reducer(op.getBody()).getCombiner();
  Type element = getElementType(input);
  bool isSum = isa_and_present<AddOp>(combiner) && element.isIntOrFloat() &&
               element.getIntOrFloatBitWidth() >= 32;
  Dims terms, results = getRepeated(input, others);
  if (isSum || isa_and_present<MaxOp, MinOp, AndOp, OrOp>(combiner))
    terms = getRepeated(input, op.getDimensions());
  if (terms.empty() && results.empty())
    return failure();

  TensorBuilder b(rewriter, op);
  int64_t count = computeProduct(pick(getSizes(input), terms));
  terms.append(results);
  Dims kept = getOtherDims(getRank(input), terms);
  Value once = dropRepeats(b, input, kept);
  if (isSum && count != 1)
    once = b.apply<MulOp>(once, b.splatLike(once, count));
  once = b.rebuildReduce(op, once, getPositions(op.getDimensions(), kept))[0];
  return replace(rewriter, op,
                 b.broadcast(once, getExtents(op.getResult(0)), getPositions(kept, others)));
}

void populateRepeatPatterns(RewritePatternSet &patterns) {
  patterns.add(multiplyOnce).add(reduceOnce);
}

} // namespace tenon
