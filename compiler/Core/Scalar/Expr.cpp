#include "Core/Scalar/Expr.h"

using namespace mlir;

namespace tenon::scalar {

const llvm::fltSemantics &Expr::semantics() const {
  return llvm::cast<FloatType>(elementType()).getFloatSemantics();
}

int64_t Expr::mantissaBits() const { return APFloat::semanticsPrecision(semantics()) - 1; }

Type Expr::shaped(Type element) const {
  auto vector = dyn_cast<VectorType>(v.getType());
  return vector ? Type(vector.clone(element)) : element;
}

Expr Expr::splat(TypedAttr element) const {
  if (auto vector = dyn_cast<VectorType>(shaped(element.getType())))
    element = DenseElementsAttr::get(vector, Attribute(element));
  return {*b, arith::ConstantOp::create(*b, element)};
}

Expr Expr::constant(double number) const { return splat(b->getFloatAttr(elementType(), number)); }

Expr Expr::constant(const APInt &number) const {
  return splat(b->getIntegerAttr(elementType(), number));
}

Expr Expr::integerConstant(int64_t number) const {
  if (isFloat())
    return constant(static_cast<double>(number));
  return constant(APInt(64, number, /*isSigned=*/true).sextOrTrunc(width()));
}

Expr Expr::toFloat(Type element) const {
  if (element == elementType())
    return *this;
  // Of two narrow formats, the one with more bits need not hold the other's values.
  Expr source = isNarrowFloat(element) ? widenNarrow(*this) : *this;
  if (element.getIntOrFloatBitWidth() > source.width())
    return source.cast<arith::ExtFOp>(element);
  return source.cast<arith::TruncFOp>(element);
}

Expr Expr::toInteger(int64_t bitCount, bool isSigned) const {
  Type element = b->getIntegerType(bitCount);
  if (bitCount < width())
    return cast<arith::TruncIOp>(element);
  return isSigned ? cast<arith::ExtSIOp>(element) : cast<arith::ExtUIOp>(element);
}

Expr compare(arith::CmpIPredicate predicate, Expr lhs, Expr rhs) {
  return {lhs.builder(), arith::CmpIOp::create(lhs.builder(), predicate, lhs, rhs)};
}

Expr compare(arith::CmpFPredicate predicate, Expr lhs, Expr rhs) {
  return {lhs.builder(), arith::CmpFOp::create(lhs.builder(), predicate, lhs, rhs)};
}

Expr atMost(Expr x, double bound) {
  Expr limit = x.constant(bound);
  return select(limit < x, limit, x);
}

Expr atLeast(Expr x, double bound) {
  Expr limit = x.constant(bound);
  return select(limit > x, limit, x);
}

static Expr evenAndOddTerms(Expr x, ArrayRef<double> c) {
  SmallVector<double> terms[2];
  for (auto [power, coefficient] : llvm::enumerate(c))
    terms[power % 2].push_back(coefficient);
  Expr square = x * x;
  Expr odd = polynomial(square, terms[1]);
  return fma(odd, x, polynomial(square, terms[0]));
}

Expr polynomial(Expr x, ArrayRef<double> c) {
  // A long chain of dependent FMAs leaves the processor idle, so the high terms are split.
  // The low terms, which decide the rounding error, stay in order.
  bool isLong = c.size() > 12;
  size_t low = isLong ? 3 : c.size() - 1;
  Expr sum = isLong ? evenAndOddTerms(x, c.drop_front(low)) : x.constant(c.back());
  for (double coefficient : llvm::reverse(c.take_front(low)))
    sum = fma(sum, x, coefficient);
  return sum;
}

Compensated exactSum(Expr x, Expr y) {
  Expr sum = x + y;
  Expr fromY = sum - x;
  Expr lostFromX = x - (sum - fromY);
  return {sum, lostFromX + (y - fromY)};
}

Compensated exactProduct(Expr x, Expr y) {
  Expr product = x * y;
  return {product, fma(x, y, -product)};
}

bool isNarrowFloat(Type type) {
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return element && element.getWidth() < 32;
}

Expr widenNarrow(Expr x) {
  return isNarrowFloat(x.elementType()) ? x.cast<arith::ExtFOp>(x.builder().getF32Type()) : x;
}

} // namespace tenon::scalar
