#include "Codegen/Math/NarrowFloats.h"

#include "Core/Scalar/Exact.h"

#include <cmath>

using namespace mlir;

namespace tenon::scalar {
namespace {

int64_t codeOf(const APFloat &number) {
  return static_cast<int64_t>(number.bitcastToAPInt().getZExtValue());
}

/// What the conversions need to know of a format with a sign and subnormals.
struct Format {
  explicit Format(const llvm::fltSemantics &semantics)
      : width(APFloat::semanticsSizeInBits(semantics)),
        mantissa(APFloat::semanticsPrecision(semantics) - 1),
        minExponent(APFloat::semanticsMinExponent(semantics)), sign(int64_t{1} << (width - 1)),
        largest(codeOf(APFloat::getLargest(semantics))),
        hasInfinity(APFloat::semanticsHasInf(semantics)),
        hasNaN(APFloat::semanticsHasNaN(semantics)),
        nan(hasNaN ? codeOf(APFloat::getQNaN(semantics)) : sign) {}

  /// Whether the code of negative zero is the only NaN.
  bool isUnsignedZero() const { return hasNaN && nan == sign; }

  /// What to add to a code's magnitude, once aligned, to encode the same normal number in `wide`.
  int64_t rebias(const Format &wide) const {
    return (minExponent - wide.minExponent) << wide.mantissa;
  }

  int64_t width, mantissa, minExponent, sign, largest;
  bool hasInfinity, hasNaN;
  int64_t nan;
};

Expr encodeBfloat(Expr x) {
  Expr bits = x.bits();
  Expr quiet = (bits >> 16) | 0x40;
  return select(isNaN(x), quiet, shiftRightToNearestEven(bits, 16)).toInteger(16);
}

// f8E8M0FNU is a bare exponent: code c stands for 2^(c - 127), and 255 for NaN.
Expr decodePowerOfTwo(Expr code) {
  Expr wide = code.toInteger(32);
  Expr power = (wide << 23).bitsAs(code.builder().getF32Type());
  return select(wide == 255, kNaN, select(wide == 0, 0x1p-127, power));
}

Expr encodePowerOfTwo(Expr x) {
  Expr bits = x.toFloat(x.builder().getF64Type()).bits();
  Expr code = ((bits + (int64_t{1} << 51)) >> 52) - (1023 - 127);
  code = select(code < 0, 0, code);
  return select((x > 0) & (code < 255), code, 255).toInteger(8);
}

} // namespace

Expr roundToBfloat(Expr x) { return shiftRightToNearestEven(x.bits(), 16).toInteger(16); }

Expr decodeFloat(Expr code, FloatType type) {
  if (isa<Float8E8M0FNUType>(type))
    return decodePowerOfTwo(code);
  Type f32 = code.builder().getF32Type();
  Expr bits = code.toInteger(32);
  if (type.isBF16())
    return (bits << 16).bitsAs(f32);

  Format format(type.getFloatSemantics()), wide(APFloat::IEEEsingle());
  Expr magnitude = bits & (format.sign - 1);
  Expr aligned = magnitude << (wide.mantissa - format.mantissa);
  Expr subnormal =
      magnitude.cast<arith::SIToFPOp>(f32) * std::ldexp(1.0, format.minExponent - format.mantissa);
  Expr isSubnormal = magnitude < (int64_t{1} << format.mantissa);
  Expr subnormalBits = subnormal.bits();
  Expr result = select(isSubnormal, subnormalBits, aligned + format.rebias(wide));
  if (format.hasInfinity)
    result = select(magnitude > format.largest, aligned | (wide.largest + 1), result);
  else if (format.hasNaN)
    result = select((format.isUnsignedZero() ? bits : magnitude) == format.nan, wide.nan, result);
  return (result | ((bits & format.sign) << (wide.width - format.width))).bitsAs(f32);
}

Expr encodeFloat(Expr x, FloatType type) {
  if (isa<Float8E8M0FNUType>(type))
    return encodePowerOfTwo(x);
  if (type.isBF16() && !x.isF64())
    return encodeBfloat(x);

  Format format(type.getFloatSemantics()), wide(x.semantics());
  Expr a = abs(x);
  Expr normal =
      shiftRightToNearestEven(a.bits() - format.rebias(wide), wide.mantissa - format.mantissa);
  // The last place of this sum is worth one subnormal, so the addition does the rounding.
  Expr shift = a.constant(std::ldexp(1.0, format.minExponent - format.mantissa + wide.mantissa));
  Expr sum = (a + shift).bits();
  Expr subnormal = sum - shift.bits();
  Expr code = select(a < std::ldexp(1.0, format.minExponent), subnormal, normal);
  int64_t overflow = format.hasNaN ? format.largest + 1 : format.largest;
  code = code.apply<arith::MinUIOp>(code.constant(overflow));
  code = select(isNaN(x), format.nan, code);

  Expr withSign = code | ((x.bits() >> (x.width() - 1)) << (format.width - 1));
  if (format.isUnsignedZero())
    withSign = select(code == 0, code, withSign);
  return withSign.toInteger(format.width);
}

Expr integerToFloatForRounding(Expr x, bool isSigned) {
  if (x.width() > 53) {
    // Beyond 2^53, the bits that f64 may drop are folded into the lowest one that it keeps.
    constexpr int64_t kExact = int64_t{1} << 53, kDropped = 0x7ff;
    Expr isExact = (isSigned ? (x + kExact) >> 54 : x >> 53) == 0;
    x = select(isExact, x, (x | ((x & kDropped) + kDropped)) & ~kDropped);
  }
  Type wide = x.width() <= 24 ? Type(x.builder().getF32Type()) : x.builder().getF64Type();
  return isSigned ? x.cast<arith::SIToFPOp>(wide) : x.cast<arith::UIToFPOp>(wide);
}

} // namespace tenon::scalar
