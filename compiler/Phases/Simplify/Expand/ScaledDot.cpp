// Products with block scales or structured sparsity.
#include "Phases/Simplify/Expand/ScaledDot.h"

#include "Core/Ops/Builder.h"
#include "Core/Ops/Refuse.h"
#include "Dialect/StableHLO/Factors.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// The type in which factors are scaled and summed: f32 at least, unless all are integers.
static Type getScaledType(DotGeneralOp op) {
  bool isFloat = false, isWide = false, isComplex = false;
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    Type element = getElementType(value);
    if (auto complex = dyn_cast<ComplexType>(element)) {
      isComplex = true;
      element = complex.getElementType();
    }
    isFloat |= isa<FloatType>(element);
    isWide |= element.isF64();
  }
  if (!isFloat)
    return getElementType(op.getResult());
  Builder types(op);
  Type real = isWide ? types.getF64Type() : types.getF32Type();
  return isComplex ? ComplexType::get(real) : real;
}

/// Splits `dim` of `value` into `[outer, inner]`, and repeats its elements to fill
/// `[outer, times, inner, run]`, which is then one dimension again.
static Value repeatAlong(TensorBuilder &b, Value value, int64_t dim, int64_t times, int64_t inner,
                         int64_t run) {
  int64_t size = getSizes(value)[dim], outer = size / inner;
  auto shapeWith = [&, extents = getExtents(value)](ArrayRef<int64_t> sizes) {
    Extents shape = extents;
    shape.insert(shape.erase(shape.begin() + dim), sizes.size(), AffineExpr());
    llvm::copy(b.getShape(sizes), shape.begin() + dim);
    return shape;
  };
  Value repeated = b.broadcast(b.reshape(value, shapeWith({outer, inner})),
                               shapeWith({outer, times, inner, run}),
                               getOtherDims(getRank(value) + 3, {dim + 1, dim + 3}));
  return b.reshape(repeated, shapeWith(size * times * run));
}

/// Gives each element of `factor` the entry of `perBlock` that belongs to its block.
static Value spreadOverBlocks(TensorBuilder &b, Value perBlock, Value factor,
                              TensorBlockScalingConfigAttr config) {
  for (auto [dim, extent] : llvm::enumerate(getSizes(factor))) {
    // Along a run-time extent, there is one scale or one for each element.
    if (ShapedType::isDynamic(extent))
      continue;
    Blocks blocks = Blocks::of(config, dim, extent, getSizes(perBlock)[dim]);
    perBlock = b.sliceAlong(perBlock, dim, 0, llvm::divideCeilSigned(extent, blocks.size));
    if (blocks.size != 1)
      perBlock =
          repeatAlong(b, perBlock, dim, blocks.size / blocks.step, blocks.interleaved, blocks.step);
    perBlock = b.sliceAlong(perBlock, dim, 0, extent);
  }
  return b.broadcast(perBlock, getExtents(factor),
                     getTrailingDims(getRank(factor), getRank(factor)));
}

static Value makeDense(TensorBuilder &b, Value stored, Value indices,
                       TensorSparsityConfigAttr config) {
  int64_t dim = config.getDimension(), group = config.getBlockSize(), stride = config.getStride();
  Type i64 = IntegerType::get(stored.getContext(), 64);
  Value values = repeatAlong(b, stored, dim, group, stride, 1);
  Value kept = repeatAlong(b, b.convert(indices, i64), dim, group, stride, 1);
  Value place = b.iota(b.getShape(getSizes(values)[dim]), i64, 0);
  Value slot =
      b.apply<RemOp>(b.apply<DivOp>(place, b.splatLike(place, stride)), b.splatLike(place, group));
  Value isKept = b.compare(ComparisonDirection::EQ, kept, b.broadcast(slot, getExtents(kept), dim));
  return b.apply<SelectOp>(isKept, values, b.zeros(values.getType()));
}

/// Whether each run-time extent of `factor` has one scale, or one for each element.
static bool hasStaticBlocks(Value factor, Value scales, TensorBlockScalingConfigAttr config) {
  return llvm::all_of(llvm::seq(getRank(factor)), [&](int64_t d) {
    int64_t count = getSizes(scales)[d];
    if (ShapedType::isStatic(getSizes(factor)[d]))
      return ShapedType::isStatic(count);
    int64_t size = config.getBlockSizes().empty() ? 0 : config.getBlockSizes()[d];
    return count == 1 ? size == 0 : size <= 1 && getExtents(scales)[d] == getExtents(factor)[d];
  });
}

LogicalResult expandScaledDot(RewriterBase &rewriter, DotGeneralOp op) {
  TensorBuilder b(rewriter, op);
  Type element = getElementType(op.getResult()), scaled = getScaledType(op);
  if (scaled.isInteger(1))
    return refuse(op) << " of booleans is not supported with scales or sparsity";
  if (isEmptyTensor(op.getLhs().getType()) || isEmptyTensor(op.getRhs().getType())) {
    rewriter.replaceOp(op, b.zeros(op.getType()));
    return success();
  }
  SmallVector<Value, 2> factors{op.getLhs(), op.getRhs()};
  for (auto [side, factor] : llvm::enumerate(factors)) {
    factor = b.convert(factor, scaled);
    if (auto config = getSide(op.getBlockScalingConfigAttr(), side)) {
      if (!hasStaticBlocks(factor, op->getOperand(config.getScaleIdx()), config))
        return refuse(op) << " has blocks along a dimension of size `?`; expected a static size";
      auto spread = [&](int64_t operand) {
        return spreadOverBlocks(b, b.convert(op->getOperand(operand), scaled), factor, config);
      };
      if (std::optional<int64_t> zero = config.getZeroIdx())
        factor = b.apply<SubtractOp>(factor, spread(*zero));
      factor = b.apply<MulOp>(factor, spread(config.getScaleIdx()));
    }
    if (auto config = getSide(op.getSparsityConfigAttr(), side))
      factor = makeDense(b, factor, op->getOperand(config.getIdx()), config);
  }
  Value product = b.dot(factors[0], factors[1], DotDims(op), scaled, op.getPrecisionConfigAttr());
  product.getDefiningOp<DotGeneralOp>().setAlgorithmAttr(op.getAlgorithmAttr());
  rewriter.replaceOp(op, b.convert(product, element));
  return success();
}

} // namespace tenon
