// Bitcasts that change the width of the elements.
#include "Phases/Simplify/Expand/Bitcast.h"

#include "Phases/Simplify/Expand/Patterns.h"

#include <cmath>

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// No integer has 6 bits, so those of an f6 go through an f32.
static bool isF6(Type element) { return element.getIntOrFloatBitWidth() == 6; }

static Type getBitsType(Type element) {
  unsigned width = isF6(element) ? 32 : element.getIntOrFloatBitWidth();
  return IntegerType::get(element.getContext(), width,
                          width == 1 ? IntegerType::Signless : IntegerType::Unsigned);
}

namespace {
/// An f6 times `2^-rebias` is an f32 whose bits are the f6's sign, and its other five at `offset`.
struct F6Layout {
  explicit F6Layout(Type element) {
    const llvm::fltSemantics &format = cast<FloatType>(element).getFloatSemantics();
    rebias = 126 + APFloat::semanticsMinExponent(format);
    offset = 24 - APFloat::semanticsPrecision(format);
  }
  int rebias, offset;
};
} // namespace

static Value scaleByPowerOfTwo(TensorBuilder &b, Value value, int exponent) {
  auto factor = FloatAttr::get(getElementType(value), std::ldexp(1.0, exponent));
  return b.apply<MulOp>(value, b.splat(factor, getExtents(value)));
}

static Value moveField(TensorBuilder &b, Value bits, int width, int from, int to) {
  bits = b.apply<ShiftRightLogicalOp>(bits, b.splatLike(bits, from));
  bits = b.apply<AndOp>(bits, b.splatLike(bits, llvm::maxUIntN(width)));
  return b.apply<ShiftLeftOp>(bits, b.splatLike(bits, to));
}

static Value toBits(TensorBuilder &b, Value value) {
  Type element = getElementType(value);
  if (!isF6(element))
    return b.bitcast(value, getBitsType(element));
  F6Layout layout(element);
  Value wide = b.convert(value, Float32Type::get(element.getContext()));
  Value bits = b.bitcast(scaleByPowerOfTwo(b, wide, -layout.rebias), getBitsType(element));
  Value sign = moveField(b, bits, 1, 31, 5);
  return b.apply<OrOp>(sign, moveField(b, bits, 5, layout.offset, 0));
}

Value fromBits(TensorBuilder &b, Value bits, Type element) {
  bits = b.convert(bits, getBitsType(element));
  if (!isF6(element))
    return b.bitcast(bits, element);
  F6Layout layout(element);
  Value sign = moveField(b, bits, 1, 5, 31);
  Value wide = b.bitcast(b.apply<OrOp>(sign, moveField(b, bits, 5, 0, layout.offset)),
                         Float32Type::get(element.getContext()));
  return b.convert(scaleByPowerOfTwo(b, wide, layout.rebias), element);
}

/// The bit offset of each piece along the last dimension; the first piece is the lowest.
static Value getPieceOffsets(TensorBuilder &b, ArrayRef<AffineExpr> shape, Type whole, Type piece) {
  Value index = b.iota(shape, whole, shape.size() - 1);
  return b.apply<MulOp>(index, b.splatLike(index, piece.getIntOrFloatBitWidth()));
}

static Value bitcastReal(TensorBuilder &b, Value value, Type element) {
  Type from = getBitsType(getElementType(value)), to = getBitsType(element);
  int64_t fromWidth = getElementType(value).getIntOrFloatBitWidth();
  int64_t toWidth = element.getIntOrFloatBitWidth(), rank = getRank(value);
  Extents shape = getExtents(value);
  Value bits = toBits(b, value);
  if (fromWidth < toWidth) {
    bits = b.apply<ShiftLeftOp>(b.convert(bits, to), getPieceOffsets(b, shape, to, from));
    return fromBits(b, b.reduce<OrOp>(bits, rank - 1), element);
  }
  shape.append(b.getShape(fromWidth / toWidth));
  bits = b.apply<ShiftRightLogicalOp>(b.broadcast(bits, shape, getOtherDims(rank, {})),
                                      getPieceOffsets(b, shape, from, to));
  bits = b.apply<AndOp>(bits, b.splatLike(bits, llvm::maxUIntN(toWidth)));
  return fromBits(b, bits, element);
}

static LogicalResult expandBitcast(BitcastConvertOp op, PatternRewriter &rewriter) {
  Value value = op.getOperand();
  if (getRank(value) == getRank(op.getResult()))
    return failure();
  TensorBuilder b(rewriter, op);
  Type element = getElementType(op.getResult());
  auto from = dyn_cast<ComplexType>(getElementType(value)), to = dyn_cast<ComplexType>(element);
  if (!from && !to) {
    rewriter.replaceOp(op, bitcastReal(b, value, element));
    return success();
  }
  if (!from || !to)
    return failure();
  // A complex number is its two parts, side by side in memory.
  Value parts = b.concatenate({b.appendUnitDim(b.applyAs<RealOp>(from.getElementType(), value)),
                               b.appendUnitDim(b.applyAs<ImagOp>(from.getElementType(), value))},
                              getRank(value));
  parts = bitcastReal(b, parts, to.getElementType());
  int64_t last = getRank(parts) - 1;
  rewriter.replaceOp(
      op, b.applyAs<ComplexOp>(to, {b.pickAlong(parts, last, 0), b.pickAlong(parts, last, 1)}));
  return success();
}

void populateBitcastPatterns(RewritePatternSet &patterns) { patterns.add(expandBitcast); }

} // namespace tenon
