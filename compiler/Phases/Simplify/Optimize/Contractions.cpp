#include "Phases/Simplify/Optimize/Contractions.h"
#include "Core/Canonical/Patterns.h"
#include "Core/Index/IndexMaps.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/Reducers.h"
#include "Core/Ops/Steering.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static Value rebuildDot(TensorBuilder &b, DotGeneralOp op, ArrayRef<Value> operands,
                        const DotDims &dims) {
  return b.dot(operands[0], operands[1], dims, getElementType(op.getResult()),
               op.getPrecisionConfigAttr());
}

/// Whether `op` has many results but nothing for tiles to reuse, as with vectors in space.
static bool isShortAndNarrow(DotGeneralOp op) {
  DotDims dims(op);
  auto isShort = [](Value operand, const Dims &among) {
    Dims sizes = pick(getSizes(operand), among);
    return !ShapedType::isDynamicShape(sizes) && computeProduct(sizes) <= kMaxShortTerms;
  };
  auto isNarrow = [&](int side) {
    return isShort(op->getOperand(side), dims.getFree(side, getRank(op->getOperand(side))));
  };
  Type element = getElementType(op.getResult());
  return element.isIntOrFloat() && !element.isInteger(1) && !isSmall(op.getResult()) &&
         isShort(op.getLhs(), dims.contracting[0]) && (isNarrow(0) || isNarrow(1));
}

/// Writes `op` as element ops and a sum, which fuse with what computes the operands. The terms lie
/// as the operand `model` does, which must span them all, or else after the result's dimensions.
static Value expandToSum(TensorBuilder &b, DotGeneralOp op, Type sum, std::optional<int> model) {
  DotDims dims(op);
  Dims summed = getPositions(getWideDims(op.getLhs()), dims.contracting[0]);
  Extents shape = getExtents(op.getResult());
  shape.append(pick(getExtents(op.getLhs()), pick(dims.contracting[0], summed)));
  Dims terms = getTrailingDims(shape.size(), summed.size());
  // Where each wide dimension of an operand is in `shape`.
  std::array<Dims, 2> places;
  int64_t next = dims.batch[0].size();
  for (auto [side, operand] : llvm::enumerate(op->getOperands())) {
    Dims all(getRank(operand));
    for (auto [place, dim] : llvm::enumerate(dims.batch[side]))
      all[dim] = place;
    for (int64_t dim : dims.getFree(side, all.size()))
      all[dim] = next++;
    for (auto [place, dim] : llvm::zip_equal(terms, pick(dims.contracting[side], summed)))
      all[dim] = place;
    places[side] = pick(all, getWideDims(operand));
  }
  Dims order = model ? places[*model] : Dims();
  order.append(getOtherDims(shape.size(), order));
  auto spread = [&](int side) {
    return b.broadcast(b.convert(b.squeeze(op->getOperand(side)), sum), pick(shape, order),
                       getPositions(places[side], order));
  };
  Value lhs = spread(0), products = b.apply<MulOp>(lhs, spread(1));
  Dims reduced = getPositions(terms, order);
  llvm::sort(reduced);
  Dims kept = pick(order, getOtherDims(order.size(), reduced));
  Value total = b.transpose(b.reduce<AddOp>(products, reduced), invertPermutationVector(kept));
  return b.convert(total, getElementType(op.getResult()));
}

static bool hasSum(DotGeneralOp op) {
  return !getPositions(DotDims(op).contracting[0], getWideDims(op.getLhs())).empty();
}

static LogicalResult multiplyElements(DotGeneralOp op, PatternRewriter &rewriter) {
  Type element = getElementType(op.getResult());
  if ((hasSum(op) && !isShortAndNarrow(op)) || TileSizes::of(op) ||
      !isWidening(getElementType(op.getLhs()), element))
    return failure();
  TensorBuilder b(rewriter, op);
  return replace(rewriter, op, expandToSum(b, op, hasSum(op) ? getSumType(element) : element, {}));
}

/// Whether `operand` is computed element by element, for its one user alone.
static bool isComputedHere(Value operand) {
  Operation *op = operand.getDefiningOp();
  return op && isElementOp(op) && !isa<ConvertOp>(op) && op->hasOneUse() &&
         op->getBlock() == operand.user_begin()->getBlock();
}

/// Tiles gain by using an element several times. Where the larger operand's are used once, a
/// reduction does as well, suits any layout, and can compute that operand as it goes.
static LogicalResult multiplyAndReduce(DotGeneralOp op, PatternRewriter &rewriter) {
  DotDims dims(op);
  auto hasFree = [&](int side) {
    Value operand = op->getOperand(side);
    return !getPositions(dims.getFree(side, getRank(operand)), getWideDims(operand)).empty();
  };
  Type sum = getSumType(op);
  int large = hasFree(1), small = 1 - large;
  Value matrix = op->getOperand(large);
  if (hasFree(small) || isSmall(matrix) || (hasFree(large) && !isComputedHere(matrix)) ||
      !hasSum(op) || TileSizes::of(op) || !isWidening(getElementType(matrix), sum) ||
      sum.isInteger(1))
    return failure();
  TensorBuilder b(rewriter, op);
  return replace(rewriter, op, expandToSum(b, op, sum, large));
}

static LogicalResult foldOperandTranspose(DotGeneralOp op, PatternRewriter &rewriter) {
  DotDims dims(op);
  SmallVector<Value> operands(op->getOperands());
  for (int side : {0, 1}) {
    auto transpose = operands[side].getDefiningOp<TransposeOp>();
    if (!transpose)
      continue;
    // The result keeps the order of the free dimensions.
    ArrayRef<int64_t> permutation = transpose.getPermutation();
    if (!llvm::is_sorted(pick(permutation, dims.getFree(side, permutation.size()))))
      continue;
    operands[side] = transpose.getOperand();
    dims.batch[side] = pick(permutation, dims.batch[side]);
    dims.contracting[side] = pick(permutation, dims.contracting[side]);
    TensorBuilder b(rewriter, op);
    return replace(rewriter, op, rebuildDot(b, op, operands, dims));
  }
  return failure();
}

/// Where every member of a batch has the same rhs, as PyTorch writes some dense layers, the members
/// are more rows of one product.
static LogicalResult foldSharedRhs(DotGeneralOp op, PatternRewriter &rewriter) {
  auto broadcast = op.getRhs().getDefiningOp<BroadcastInDimOp>();
  DotDims dims(op);
  if (!broadcast || dims.batch[0].empty() || TileSizes::of(op))
    return failure();
  Dims free = dims.getFree(0, getRank(op.getLhs()));
  int64_t row = dims.batch[0].pop_back_val(), shared = dims.batch[1].pop_back_val();
  Dims sources = pick(broadcast.getBroadcastDimensions(), getWideDims(broadcast.getOperand()));
  if (llvm::is_contained(sources, shared) || (!free.empty() && free.front() < row))
    return failure();

  TensorBuilder b(rewriter, op);
  Dims kept = getOtherDims(getRank(broadcast), shared);
  dims.batch[1] = getPositions(dims.batch[1], kept);
  dims.contracting[1] = getPositions(dims.contracting[1], kept);
  Value rhs = b.broadcast(b.squeeze(broadcast.getOperand()), pick(getExtents(op.getRhs()), kept),
                          getPositions(sources, kept));
  return replace(rewriter, op, rebuildDot(b, op, {op.getLhs(), rhs}, dims));
}

/// Replaces each dimension of an operand by its `parts`, and renumbers the dot's dimensions.
static Value splitDims(TensorBuilder &b, Value operand, ArrayRef<Extents> parts, Dims &batch,
                       Dims &contracting) {
  Extents shape;
  SmallVector<Dims> newDims;
  for (const Extents &extents : parts) {
    newDims.push_back(
        llvm::to_vector(llvm::seq<int64_t>(shape.size(), shape.size() + extents.size())));
    shape.append(extents);
  }
  for (Dims *dims : {&batch, &contracting})
    for (int64_t dim : std::exchange(*dims, {}))
      dims->append(newDims[dim]);
  return b.reshape(operand, shape);
}

/// A reshape that merges transposed dimensions would need a copy. The product can instead keep
/// those dimensions apart, and its result be merged.
static LogicalResult foldOperandMerge(DotGeneralOp op, PatternRewriter &rewriter) {
  for (int side : {0, 1}) {
    auto reshape = op->getOperand(side).getDefiningOp<stablehlo::ReshapeOp>();
    if (!reshape || !reshape.getOperand().getDefiningOp<TransposeOp>())
      continue;
    SmallVector<ReshapeGroup> groups = getReshapeGroups(reshape);
    DotDims dims(op);
    auto isMerge = [&](int64_t dim) { return groups[dim].from.size() > 1; };
    if (groups.size() != getRank(reshape) || llvm::any_of(dims.contracting[side], isMerge) ||
        llvm::is_contained(getSizes(reshape.getOperand()), 1))
      continue;

    std::array<SmallVector<Extents>, 2> parts;
    for (const ReshapeGroup &group : groups)
      parts[side].push_back(pick(getExtents(reshape.getOperand()), group.from));
    for (AffineExpr extent : getExtents(op->getOperand(1 - side)))
      parts[1 - side].push_back({extent});
    for (auto [mine, other] : llvm::zip_equal(dims.batch[side], dims.batch[1 - side]))
      parts[1 - side][other] = parts[side][mine];

    TensorBuilder b(rewriter, op);
    SmallVector<Value> operands;
    for (auto [i, operand] : llvm::enumerate(op->getOperands()))
      operands.push_back(splitDims(b, operand, parts[i], dims.batch[i], dims.contracting[i]));
    return replace(rewriter, op,
                   b.reshape(rebuildDot(b, op, operands, dims), getExtents(op.getResult())));
  }
  return failure();
}

/// Swaps the operands and reorders the batch dimensions when that removes a transpose of the
/// result, or at least keeps its rows contiguous.
static LogicalResult foldResultTranspose(TransposeOp op, PatternRewriter &rewriter) {
  auto dot = op.getOperand().getDefiningOp<DotGeneralOp>();
  if (!dot || !dot->hasOneUse() || llvm::is_sorted(op.getPermutation()))
    return failure();
  DotDims dims(dot);
  ArrayRef<int64_t> permutation = op.getPermutation();
  int64_t lhsBegin = dims.batch[0].size(), rank = permutation.size();
  int64_t rhsBegin = getRank(dot.getLhs()) - dims.contracting[0].size();
  bool swap = permutation.back() >= lhsBegin && permutation.back() < rhsBegin && rhsBegin < rank;

  if (swap && TileSizes::of(dot))
    return rewriter.notifyMatchFailure(op, "the tiles' rows would become their columns");

  // The dimensions of the present result, in the order of the new one.
  Dims order = llvm::filter_to_vector(permutation, [&](int64_t dim) { return dim < lhsBegin; });
  dims.batch = {pick(dims.batch[0], order), pick(dims.batch[1], order)};
  llvm::append_range(order, llvm::seq(lhsBegin, rank));
  if (swap)
    std::rotate(order.begin() + lhsBegin, order.begin() + rhsBegin, order.end());
  else if (ArrayRef(order) != permutation)
    return rewriter.notifyMatchFailure(op, "no order of the operands helps");

  SmallVector<Value> operands(dot->getOperands());
  ArrayAttr precision = dot.getPrecisionConfigAttr();
  if (swap) {
    std::swap(operands[0], operands[1]);
    std::swap(dims.batch[0], dims.batch[1]);
    std::swap(dims.contracting[0], dims.contracting[1]);
    if (precision)
      precision = rewriter.getArrayAttr(llvm::to_vector(llvm::reverse(precision)));
  }
  TensorBuilder b(rewriter, dot);
  Value product = b.dot(operands[0], operands[1], dims, getElementType(op.getResult()), precision);
  return replace(rewriter, op, b.transpose(product, getPositions(permutation, order)));
}

/// A filter may have any layout; an input takes only one that has its features last.
static LogicalResult foldConvolutionTranspose(ConvolutionOp op, PatternRewriter &rewriter) {
  ConvDims dims(op);
  for (auto [side, layout] : {std::pair{0, &dims.input}, {1, &dims.filter}}) {
    auto transpose = op->getOperand(side).getDefiningOp<TransposeOp>();
    if (!transpose ||
        (side == 0 && transpose.getPermutation()[layout->feature] != getRank(transpose) - 1))
      continue;
    *layout = layout->renumber(transpose.getPermutation());
    rewriter.modifyOpInPlace(op, [&] {
      op->setOperand(side, transpose.getOperand());
      dims.applyTo(op);
    });
    return success();
  }
  return failure();
}

static LogicalResult foldOutputTranspose(TransposeOp op, PatternRewriter &rewriter) {
  auto convolution = op.getOperand().getDefiningOp<ConvolutionOp>();
  if (!convolution || !convolution->hasOneUse())
    return failure();
  ConvDims dims(convolution);
  if (op.getPermutation().back() != dims.output.feature)
    return rewriter.notifyMatchFailure(op, "the features would not be last");
  dims.output = dims.output.renumber(invertPermutationVector(op.getPermutation()));
  rewriter.setInsertionPoint(convolution);
  Operation *moved = recreate(rewriter, convolution, convolution->getOperands(), op.getType());
  dims.applyTo(cast<ConvolutionOp>(moved));
  return replace(rewriter, op, moved->getResults());
}

void populateContractionPatterns(RewritePatternSet &patterns, const Tuning &tuning) {
  patterns.add(multiplyElements).add(foldOperandTranspose).add(foldOperandMerge);
  patterns.add(foldSharedRhs).add(multiplyAndReduce);
  populateComplexProductPatterns(patterns, tuning);
  populateSlicedProductPatterns(patterns, tuning);
  patterns.add(foldResultTranspose).add(foldConvolutionTranspose).add(foldOutputTranspose);
}

} // namespace tenon
