#include "Core/Ops/Builder.h"
#include "Core/Ops/ConstantBytes.h"
#include "Phases/Simplify/Expand/Patterns.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static LogicalResult expandResource(stablehlo::ConstantOp op, PatternRewriter &rewriter) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
  if (!resource)
    return failure();
  DenseElementsAttr value = getFromBytes(resource.getType(), getRawBytes(op.getValue()));
  rewriter.modifyOpInPlace(op, [&] { op.setValueAttr(value); });
  return success();
}

static LogicalResult expandBroadcast(BroadcastOp op, PatternRewriter &rewriter) {
  Dims dims = getTrailingDims(getRank(op.getResult()), getRank(op.getOperand()));
  rewriter.replaceOp(
      op, TensorBuilder(rewriter, op).broadcast(op.getOperand(), getExtents(op.getResult()), dims));
  return success();
}

static LogicalResult expandDot(DotOp op, PatternRewriter &rewriter) {
  DotDims dims;
  dims.contracting = {Dims{getRank(op.getLhs()) - 1}, Dims{0}};
  rewriter.replaceOp(op, TensorBuilder(rewriter, op)
                             .dot(op.getLhs(), op.getRhs(), dims, getElementType(op.getResult()),
                                  op.getPrecisionConfigAttr()));
  return success();
}

static LogicalResult expandMap(MapOp op, PatternRewriter &rewriter) {
  if (!isScalarRegion(op.getComputation()))
    return rewriter.notifyMatchFailure(op, "the region is not elementwise");
  rewriter.replaceOp(op, TensorBuilder(rewriter, op).map(op.getComputation(), op.getInputs()));
  return success();
}

static LogicalResult expandIndexSelect(TorchIndexSelectOp op, PatternRewriter &rewriter) {
  int64_t rank = getRank(op.getOperand()), indexRank = getRank(op.getIndex());
  int64_t dim = op.getDim(), batchRank = op.getBatchDims();
  dim += dim < 0 ? rank : 0;
  batchRank += batchRank < 0 ? indexRank : 0;
  if (batchRank < 0 || batchRank > std::min(dim, indexRank) || dim >= rank)
    return rewriter.notifyMatchFailure(op, "the dimensions are out of range");
  ArrayRef<int64_t> operand = getSizes(op.getOperand()), index = getSizes(op.getIndex());
  Dims shape(operand.take_front(dim)), sizes(operand), batch = getOtherDims(batchRank, {});
  llvm::append_range(shape, index.drop_front(batchRank));
  llvm::append_range(shape, operand.drop_front(dim + 1));
  if (getType(op.getOperand()).clone(shape) != op.getType() ||
      operand.take_front(batchRank) != index.take_front(batchRank) ||
      !isa<IntegerType>(getElementType(op.getIndex())))
    return rewriter.notifyMatchFailure(op, "the types disagree");

  Dims offsets = llvm::to_vector(llvm::seq(batchRank, dim));
  offsets.append(getTrailingDims(shape.size(), rank - dim - 1));
  for (int64_t collapsed : llvm::concat<int64_t>(batch, MutableArrayRef(dim)))
    sizes[collapsed] = std::min<int64_t>(sizes[collapsed], 1);
  auto numbers =
      GatherDimensionNumbersAttr::get(op.getContext(), offsets, dim, batch, batch, dim, indexRank);
  rewriter.replaceOpWithNewOp<GatherOp>(op, op.getType(), op.getOperand(), op.getIndex(), numbers,
                                        sizes, false);
  return success();
}

//===------------------------------------------------------------------------------------------===//
// Einsum
//===------------------------------------------------------------------------------------------===//

/// The labels of each operand and then of the result.
static SmallVector<Dims> parseEinsum(StringRef config) {
  auto [inputs, output] = config.split("->");
  SmallVector<Dims> labels;
  for (StringRef term : llvm::split(inputs, ','))
    labels.emplace_back(term.begin(), term.end());
  labels.emplace_back(output.begin(), output.end());
  return labels;
}

/// Keeps the elements whose indices agree wherever their labels do, which leaves each label once.
static Value takeDiagonals(TensorBuilder &b, Value value, Dims &labels) {
  Type i64 = IntegerType::get(value.getContext(), 64);
  for (int64_t dim : llvm::reverse(llvm::seq<int64_t>(labels.size()))) {
    int64_t first = llvm::find(labels, labels[dim]) - labels.begin();
    if (first == dim)
      continue;
    Extents shape = getExtents(value);
    Value isKept =
        b.compare(ComparisonDirection::EQ, b.iota(shape, i64, first), b.iota(shape, i64, dim));
    value = b.reduce<AddOp>(b.apply<SelectOp>(isKept, value, b.splatLike(value, 0)), dim);
    labels.erase(labels.begin() + dim);
  }
  return value;
}

/// Sums `value` over the labels that `output` lacks, and orders the rest as it does.
static Value finishEinsum(TensorBuilder &b, Value value, const Dims &labels, const Dims &output) {
  Dims summed = getOtherDims(labels.size(), getPositions(output, labels));
  return b.transpose(b.reduce<AddOp>(value, summed),
                     getPositions(output, pick(labels, getOtherDims(labels.size(), summed))));
}

static LogicalResult expandUnaryEinsum(UnaryEinsumOp op, PatternRewriter &rewriter) {
  SmallVector<Dims> labels = parseEinsum(op.getEinsumConfig());
  TensorBuilder b(rewriter, op);
  Value operand = b.convert(op.getOperand(), getElementType(op.getResult()));
  operand = takeDiagonals(b, operand, labels.front());
  rewriter.replaceOp(op, finishEinsum(b, operand, labels.front(), labels.back()));
  return success();
}

static LogicalResult expandEinsum(EinsumOp op, PatternRewriter &rewriter) {
  SmallVector<Dims> labels = parseEinsum(op.getEinsumConfig());
  Dims &lhs = labels[0], &rhs = labels[1], &output = labels[2];
  TensorBuilder b(rewriter, op);
  Value left = takeDiagonals(b, op.getLhs(), lhs), right = takeDiagonals(b, op.getRhs(), rhs);
  DotDims dims;
  for (auto [position, label] : llvm::enumerate(lhs)) {
    auto &shared = llvm::is_contained(output, label) ? dims.batch : dims.contracting;
    for (int64_t other : getPositions(label, rhs)) {
      shared[0].push_back(position);
      shared[1].push_back(other);
    }
  }
  Dims product = pick(lhs, dims.batch[0]);
  product.append(pick(lhs, dims.getFree(0, lhs.size())));
  product.append(pick(rhs, dims.getFree(1, rhs.size())));
  Value dot = b.dot(left, right, dims, getElementType(op.getResult()));
  rewriter.replaceOp(op, finishEinsum(b, dot, product, output));
  return success();
}

void populateRareOpPatterns(RewritePatternSet &patterns, const Tuning &tuning) {
  patterns.add(expandBroadcast).add(expandDot).add(expandMap).add(expandIndexSelect);
  patterns.add(expandUnaryEinsum).add(expandEinsum).add(expandResource);
  populateChloPatterns(patterns);
  populateRaggedDotPatterns(patterns, tuning);
  populateBatchNormPatterns(patterns);
  populateBitcastPatterns(patterns);
}

} // namespace tenon
