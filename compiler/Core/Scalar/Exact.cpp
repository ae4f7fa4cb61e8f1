#include "Core/Scalar/Exact.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;

namespace tenon::scalar {
namespace {

Expr signBit(Expr bits) { return bits.constant(APInt::getSignedMinValue(bits.width())); }

/// `y`, or 1 where dividing by it would trap.
Expr safeDivisor(Expr x, Expr y, bool isSigned) {
  Expr traps = y == 0;
  if (isSigned) {
    Expr isSmallest = x == signBit(x);
    traps = traps | (isSmallest & (y == -1));
  }
  return select(traps, 1, y);
}

/// Processors divide integers one lane at a time, and LLVM multiplies instead only by a constant.
bool dividesAsFloats(Expr y) {
  return isa<VectorType>(y.value().getType()) && y.width() <= 32 && !isConstant(y);
}

/// A quotient that is not whole lies further from a whole number than these floats can err.
Expr divideAsFloats(Expr x, Expr y, bool isSigned) {
  Builder &b = x.builder();
  Type real = x.width() <= 16 ? Type(b.getF32Type()) : b.getF64Type();
  bool needsTopBit = !isSigned && x.width() == 32;
  auto toReal = [&](Expr n) {
    return needsTopBit ? n.cast<arith::UIToFPOp>(real)
                       : n.toInteger(32, isSigned).cast<arith::SIToFPOp>(real);
  };
  Expr dividend = toReal(x), quotient = dividend / toReal(y);
  return needsTopBit ? quotient.cast<arith::FPToUIOp>(b.getI32Type())
                     : quotient.cast<arith::FPToSIOp>(b.getI32Type()).toInteger(x.width());
}

Expr isValidShift(Expr amount) {
  return compare(arith::CmpIPredicate::ult, amount, amount.constant(amount.width()));
}

Expr floatToInteger(Expr x, unsigned width, bool isSigned) {
  Type integer = x.builder().getIntegerType(width);
  double end = std::ldexp(1.0, static_cast<int>(width - isSigned));
  Expr isAbove = x >= end;
  Expr bounded = atLeast(select(x < end, x, 0), isSigned ? -end : 0);
  Expr result =
      isSigned ? bounded.cast<arith::FPToSIOp>(integer) : bounded.cast<arith::FPToUIOp>(integer);
  APInt largest = isSigned ? APInt::getSignedMaxValue(width) : APInt::getMaxValue(width);
  return select(isAbove, result.constant(largest), result);
}

/// `x` in a format with IEEE 754's sign, infinities and NaNs.
Expr asIeee(Expr x) { return x.width() < 16 ? widenNarrow(x) : x; }

Value beforeBroadcast(Value x) {
  auto broadcast = x.getDefiningOp<vector::BroadcastOp>();
  return broadcast ? broadcast.getSource() : x;
}

} // namespace

bool isConstant(Value x) { return matchPattern(beforeBroadcast(x), m_Constant()); }

std::optional<double> getUniformConstant(Value x) {
  APFloat number(0.0);
  if (!matchPattern(beforeBroadcast(x), m_ConstantFloat(&number)))
    return std::nullopt;
  return number.convertToDouble();
}

Expr divideIntegers(Expr x, Expr y, bool isSigned) {
  Expr divisor = safeDivisor(x, y, isSigned);
  Expr quotient = dividesAsFloats(y) ? divideAsFloats(x, divisor, isSigned)
                  : isSigned         ? x / divisor
                                     : x.apply<arith::DivUIOp>(divisor);
  return select(y == 0, -1, quotient);
}

Expr remainderOfIntegers(Expr x, Expr y, bool isSigned) {
  Expr divisor = safeDivisor(x, y, isSigned);
  Expr rest = dividesAsFloats(y) ? x - divideAsFloats(x, divisor, isSigned) * divisor
              : isSigned         ? x.apply<arith::RemSIOp>(divisor)
                                 : x.apply<arith::RemUIOp>(divisor);
  return select(y == 0, x, rest);
}

Expr integerPower(Expr base, Expr exponent, bool isSigned) {
  Expr power = base.constant(1), square = base;
  for (int64_t bit = 0; bit < base.width(); ++bit) {
    if (bit > 0)
      square = square * square;
    power = power * select((exponent >> bit).toInteger(1), square, 1);
  }
  if (!isSigned)
    return power;
  Expr isFraction = (exponent < 0) & (base != 1);
  return select(isFraction & (base != -1), 0, power);
}

Expr integerSign(Expr x, bool isSigned) {
  Expr nonZero = (x != 0).toInteger(x.width());
  return isSigned ? x.apply<arith::ShRSIOp>(x.constant(x.width() - 1)) | nonZero : nonZero;
}

// An oversized shift is poison, but a selection ignores the side that it does not take.
Expr shiftLeft(Expr x, Expr amount) {
  Expr shifted = x << amount;
  return select(isValidShift(amount), shifted, 0);
}

Expr shiftRightLogical(Expr x, Expr amount) {
  Expr shifted = x >> amount;
  return select(isValidShift(amount), shifted, 0);
}

Expr shiftRightArithmetic(Expr x, Expr amount) {
  return x.apply<arith::ShRSIOp>(amount.apply<arith::MinUIOp>(amount.constant(x.width() - 1)));
}

bool isSignedInteger(Type element) {
  return isa<IntegerType>(element) && !element.isUnsignedInteger() && !element.isInteger(1);
}

Expr convert(Expr x, Type from, Type to) {
  if (from == to)
    return x;
  if (to.isInteger(1))
    return widenNarrow(x) != 0;
  unsigned width = to.getIntOrFloatBitWidth();
  if (x.isFloat())
    return isa<FloatType>(to) ? x.toFloat(to)
                              : floatToInteger(widenNarrow(x), width, isSignedInteger(to));
  if (!isa<FloatType>(to))
    return x.toInteger(width, isSignedInteger(from));
  return isSignedInteger(from) ? x.cast<arith::SIToFPOp>(to) : x.cast<arith::UIToFPOp>(to);
}

Expr fusedMultiplyAdd(Expr x, Expr y, Expr z) {
  if (!isNarrowFloat(x.elementType()))
    return fma(x, y, z);
  // The product is exact in f64. An inexact sum moves to the odd number on the side of what was
  // lost, so that the last rounding sees no false tie.
  Type f64 = x.builder().getF64Type();
  Expr factor = x.toFloat(f64);
  Expr product = factor * y.toFloat(f64);
  auto [sum, lost] = exactSum(product, z.toFloat(f64));
  Expr bits = sum.bits();
  Expr isTooLarge = (bits ^ lost.bits()) < 0;
  Expr odd = (bits - isTooLarge.toInteger(64)) | 1;
  return select(abs(lost) > 0, odd.bitsAs(f64), sum).toFloat(x.elementType());
}

Expr floatSign(Expr x) {
  Expr isNonZero = compare(arith::CmpFPredicate::ONE, x, x.constant(0));
  return select(isNonZero, copySign(1, x), x);
}

Expr totalOrderKey(Expr x) {
  Expr bits = asIeee(x).bits();
  Expr signs = bits.apply<arith::ShRSIOp>(bits.constant(bits.width() - 1));
  return bits ^ (signs >> 1);
}

Expr nextAfter(Expr x, Expr toward) {
  Expr from = widenNarrow(x), to = widenNarrow(toward), bits = x.bits();
  Expr downward = to < from;
  Expr next = bits + select(downward == (from < 0), 1, bits.constant(-1));
  if (APFloat(x.semantics(), APInt::getSignedMinValue(x.width())).isNaN())
    next = select((next == signBit(bits)) & (from < 0), 0, next); // The format has no -0.
  next = select(from == 0, select(downward, signBit(bits) | 1, 1), next);
  Expr result = select(from == to, toward, next.bitsAs(x.elementType()));
  return select(isNaN(from), x, select(isNaN(to), toward, result));
}

Expr reducePrecision(Expr operand, int64_t exponentBits, int64_t mantissaBits) {
  Expr x = asIeee(operand), bits = x.bits();
  int64_t mantissa = x.mantissaBits();
  if (int64_t dropped = mantissa - mantissaBits; dropped > 0)
    bits = shiftRightToNearestEven(bits, dropped) << dropped;
  if (exponentBits < x.width() - 1 - mantissa) {
    int64_t bias = APFloat::semanticsMaxExponent(x.semantics());
    int64_t reducedBias = (int64_t{1} << (exponentBits - 1)) - 1;
    Expr sign = bits & signBit(bits);
    Expr exponent = (bits ^ sign) >> mantissa;
    bits = select(exponent > bias + reducedBias, sign | ((2 * bias + 1) << mantissa), bits);
    bits = select(exponent <= bias - reducedBias, sign, bits);
  }
  Expr reduced = bits.bitsAs(x.elementType());
  // A format without a mantissa has no NaN, which then counts as too large.
  Expr notANumber = mantissaBits == 0 ? x.constant(INFINITY) : x;
  return select(isNaN(x), notANumber, reduced).toFloat(operand.elementType());
}

Expr shiftRightToNearestEven(Expr x, int64_t shift) {
  Expr odd = (x >> shift) & 1;
  return (x + ((int64_t{1} << (shift - 1)) - 1) + odd) >> shift;
}

} // namespace tenon::scalar
