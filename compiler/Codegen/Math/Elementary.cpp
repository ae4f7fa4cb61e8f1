#include "Codegen/Math/Elementary.h"

#include "Codegen/Math/Avx512.h"
#include "Core/Scalar/Coefficients.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace tenon::scalar {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// The number that suits the type of `x`.
double byType(Expr x, double f32, double f64) { return x.isF64() ? f64 : f32; }

int64_t exponentBias(Expr x) { return APFloat::semanticsMaxExponent(x.semantics()); }

/// An integer, both as a float and in the low bits of `biased`.
struct Rounded {
  Expr value, biased;
};

/// Rounds `x * factor`, by adding a number so large that the sum keeps no fraction.
Rounded roundProduct(Expr x, double factor, int64_t bias) {
  Expr shift = x.constant(std::ldexp(1.5, x.mantissaBits()) + static_cast<double>(bias));
  Expr sum = fma(x, factor, shift);
  return {sum - shift, sum.bits()};
}

/// ln(2) in two parts. The first is short, so its product with an exponent is exact.
double ln2High(Expr x) { return byType(x, 0x1.62e4p-1, 0x1.62e42fefa38p-1); }
double ln2Low(Expr x) { return byType(x, 0x1.7f7d1cp-20, 0x1.ef35793c7673p-45); }

Expr subtractLn2Times(Expr x, Expr n) { return fma(n, -ln2Low(x), fma(n, -ln2High(x), x)); }

Expr powerOfTwo(Expr biasedExponent, Expr like) {
  return (biasedExponent << like.mantissaBits()).bitsAs(like.elementType());
}

/// The n of e^x = 2^n e^r, in the form that `scale` takes.
Rounded exponentOfExp(Expr x) { return roundProduct(x, log2e, 2 * exponentBias(x)); }

/// `x * 2^n` in two steps, so that the result overflows and becomes subnormal as it should.
Expr scale(Expr x, Rounded n) {
  Expr half = n.biased >> 1;
  Expr partly = x * powerOfTwo(half, x);
  return partly * powerOfTwo(n.biased - half, x);
}

/// At this bound both factors of `scale` are zero. Masked logits thus cause no underflow, which is
/// slow on some processors.
double leastForExp(Expr x) { return byType(x, -176, -1418); }
double mostForExp(Expr x) { return byType(x, 89, 710); }
Expr clampForExp(Expr x) { return atMost(atLeast(x, leastForExp(x)), mostForExp(x)); }

Expr expOfReduced(Expr r, Expr tail) { return fma(fma(tail, r, 1), r, 1); }

Expr expm1OfReduced(Expr r) {
  Expr square = r * r;
  return fma(polynomial(r, kExpm1), square, r);
}

/// (e^x - 1) / 2^halvings, for x whose 2^n / 2^halvings is a normal number.
Expr boundedExpm1(Expr x, int64_t halvings = 0) {
  Rounded n = roundProduct(x, log2e, exponentBias(x) - halvings);
  Expr reduced = expm1OfReduced(subtractLn2Times(x, n.value));
  Expr power = powerOfTwo(n.biased, x);
  return fma(reduced, power, power - std::ldexp(1.0, -halvings));
}

/// A positive normal number as 2^e m, with m between sqrt(1/2) and sqrt(2).
class Split {
public:
  explicit Split(Expr x) : x(x), shifted(x.bits() + (oneBits() - rootHalfBits())) {}

  /// e + offset.
  Expr exponent(Expr offset) const {
    // Placing the exponent in the significand of 2^mantissaBits spares an integer conversion.
    int64_t mantissa = x.mantissaBits();
    Expr placed = (shifted >> mantissa) | ((exponentBias(x) + mantissa) << mantissa);
    return placed.bitsAs(x.elementType()) - offset;
  }
  double exponentOffset() const {
    return std::ldexp(1.0, x.mantissaBits()) + static_cast<double>(exponentBias(x));
  }
  Expr exponent() const { return exponent(x.constant(exponentOffset())); }
  Expr significand() const {
    return ((shifted & mantissaMask()) + rootHalfBits()).bitsAs(x.elementType());
  }
  /// e, in the place of a float's exponent.
  Expr exponentField() const { return (shifted & ~mantissaMask()) - oneBits(); }

private:
  int64_t oneBits() const { return exponentBias(x) << x.mantissaBits(); }
  int64_t rootHalfBits() const { return x.isF64() ? 0x3fe6a09e667f3bcd : 0x3f3504f3; }
  int64_t mantissaMask() const { return (int64_t{1} << x.mantissaBits()) - 1; }

  Expr x, shifted;
};

/// The e and m - 1 of any positive number, subnormal or not.
std::pair<Expr, Expr> splitForLog(Expr x) {
  Expr subnormal = x < byType(x, 0x1p-126, 0x1p-1022);
  Split split(select(subnormal, x * 0x1p52, x));
  Expr offset = select(subnormal, split.exponentOffset() + 52, x.constant(split.exponentOffset()));
  return {split.exponent(offset), split.significand() - 1};
}

/// Two numbers whose product is log(1 + f) - f. With s = f / (2 + f), log(1 + f) is 2 atanh(s),
/// and 2 s is f - s f.
std::pair<Expr, Expr> factorLogExcess(Expr f, const Coefficients &tail) {
  Expr s = f / (f + 2);
  Expr square = s * s;
  return {s, fma(square, polynomial(square, tail), -f)};
}

/// log(2^e (1 + f)).
Expr logOfReduced(Expr e, Expr f, const Coefficients &tail = kLog) {
  auto [s, rest] = factorLogExcess(f, tail);
  return fma(e, ln2, fma(s, rest, f));
}

/// The logarithm of `x`, given `result` for the positive numbers.
Expr withLogOfNonPositive(Expr x, Expr result) {
  return select(x <= 0, select(x == 0, -kInfinity, x.constant(kNaN)), result);
}

/// log(2^doublings (1 + x)) for a finite x above -1, where `doublings` is 0 or 1.
Expr logOfOnePlus(Expr x, Expr doublings) {
  // Only the exponent comes from the rounded 1 + x: f is x 2^-e + (2^-e - 1). The factor 4 keeps
  // 2^-e a normal number.
  Split split(x + 1);
  Expr field = split.exponentField();
  auto unscale = [&](Expr value) { return (value.bits() - field).bitsAs(x.elementType()); };
  Expr scaled = unscale(x);
  Expr f = scaled + fma(unscale(x.constant(4)), 0.25, -1);
  return logOfReduced(split.exponent(split.exponentOffset() - doublings), f);
}

/// log(1 + excess), or log(2 x) for an x so large that `excess` is as good as 2 x - 1.
Expr inverseHyperbolic(Expr x, Expr excess) {
  Expr isLarge = x > byType(x, 0x1p13, 0x1p27);
  Expr argument = select(isLarge, x - 1, excess);
  return select(x < kInfinity, logOfOnePlus(argument, select(isLarge, 1, x.constant(0))), x);
}

/// (e^a + sign e^-a) / 2 for a >= 0, by the addition theorems at a = n ln(2) + r.
Expr hyperbolic(Expr a, double sign) {
  a = atMost(a, byType(a, 90, 711));
  // A quarter of the result is computed, because 2^n overflows a little before it does.
  Rounded n = roundProduct(a, log2e, exponentBias(a) - 3);
  Expr r = subtractLn2Times(a, n.value);
  Expr up = powerOfTwo(n.biased, a);
  Expr down = powerOfTwo(2 * (exponentBias(a) - 3) - n.biased, a);
  down = select(a < 40, down, 0);
  Expr ofCosh = fma(down, sign, up), ofSinh = fma(down, -sign, up);

  SmallVector<double> terms[2];
  for (auto [power, coefficient] : llvm::enumerate(a.isF64() ? kExpm1.f64 : kExpm1.f32))
    terms[power % 2].push_back(coefficient);
  Expr square = r * r;
  Expr even = polynomial(square, terms[0]) * ofCosh;
  Expr linear = ofSinh * r;
  Expr curved = fma(polynomial(square, terms[1]), linear, even);
  return (fma(ofSinh, r, square * curved) + ofCosh) * 4;
}

/// log(x) to about 2^-65, for positive finite f64 x.
Compensated longLog(Expr x) {
  auto [e, f] = splitForLog(x);
  Expr divisor = f + 2;
  Expr inverse = 1 / divisor;
  Expr s = f * inverse;
  Expr divisorLow = f - (divisor - 2);
  Expr sLow = fma(-s, divisorLow, fma(-s, divisor, f)) * inverse;

  constexpr double kTwoThirdsLow = 0x1.5555555555555p-55;
  Compensated square = exactProduct(s, s);
  Expr rest = fma(square.high, polynomial(square.high, kLongLog), kTwoThirdsLow);
  Expr factor = rest + 2.0 / 3;
  Expr factorLow = rest - (factor - 2.0 / 3);
  Compensated cube = exactProduct(square.high, s);
  Compensated term = exactProduct(cube.high, factor);
  Expr low = fma(cube.high, factorLow, fma(fma(square.low, s, cube.low), factor, term.low));
  // The derivative of 2 atanh(s) is 2 (1 + s^2 + s^4 + ...).
  low = fma(sLow + sLow, fma(square.high, square.high + 1, 1), low);

  Compensated series = exactSum(s + s, term.high);
  Compensated sum = exactSum(e * ln2High(x), series.high);
  low = fma(e, ln2Low(x), low + series.low) + sum.low;
  Expr high = sum.high + low;
  return {high, low - (high - sum.high)};
}

/// x^y for f64 x >= 0. `special` is log(x) where x is not ordinary: zero, infinite or a NaN.
Expr powOfMagnitudeF64(Expr x, Expr y, Expr isOrdinary, Expr special) {
  Compensated log = longLog(x);
  Compensated product = exactProduct(y, select(isOrdinary, log.high, special));
  Expr high = clampForExp(product.high);
  Expr low = select(high == product.high, fma(y, log.low, product.low), 0);
  Rounded n = exponentOfExp(high);
  Expr r = subtractLn2Times(high, n.value) + low;
  return scale(expOfReduced(r, polynomial(r, kExp)), n);
}

/// The same for f32, whose precision and range f64 holds with room to spare.
Expr powOfMagnitudeF32(Expr x, Expr y, Expr isOrdinary, Expr special) {
  Type f64 = x.builder().getF64Type();
  Split split(x.toFloat(f64));
  Expr log = logOfReduced(split.exponent(), split.significand() - 1, {{}, kShortLog});
  Expr product = select(isOrdinary, log, special.toFloat(f64)) * y.toFloat(f64);
  product = atMost(atLeast(product, -200), 200);
  Rounded n = roundProduct(product, log2e, exponentBias(product));
  Expr r = fma(n.value, -ln2, product);
  Expr reduced = expOfReduced(r, polynomial(r, kShortExp));
  return (reduced * powerOfTwo(n.biased, r)).toFloat(x.elementType());
}

/// (1 + excess) / (1 + 1.75 a).
Expr erfcQuotient(Expr excess, Expr a) {
  Expr divisor = fma(a, 1.75, 1);
  if (!a.isF64())
    return (excess + 1) / divisor;
  // In f64, the roundings of the two sums would take erfc past 3 ULP, so they are made good.
  Expr divisorLow = fma(a, 1.75, 1 - divisor);
  Expr inverse = 1 / divisor;
  Expr quotient = fma(excess, inverse, inverse);
  Expr negated = -quotient;
  return fma(fma(negated, divisorLow, fma(negated, divisor, 1) + excess), inverse, quotient);
}

/// pi / 2 in three parts.
std::array<double, 3> quarterTurn(Expr x) {
  if (x.isF64())
    return {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
  return {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50};
}

/// sin(x + quarterTurns pi / 2).
Expr shiftedSin(Expr x, int64_t quarterTurns) {
  Rounded n = roundProduct(x, 2 / std::numbers::pi, 0);
  Expr r = x;
  for (double part : quarterTurn(x))
    r = fma(n.value, -part, r);
  Expr square = r * r;
  Expr sine = fma(polynomial(square, kSin) * square, r, r);
  Expr cosine = fma(polynomial(square, kCos), square, 1);

  Expr quadrant = quarterTurns ? n.biased + quarterTurns : n.biased;
  Expr sign = (quadrant >> 1) << (x.width() - 1);
  return (select((quadrant & 1) == 0, sine, cosine).bits() ^ sign).bitsAs(x.elementType());
}

} // namespace

Expr expandExp(Expr x, bool hasAvx512) {
  bool isShort = hasAvx512 && avx512::fillsRegisters(x);
  Expr bounded = isShort ? atMost(x, mostForExp(x)) : clampForExp(x);
  Rounded n = exponentOfExp(bounded);
  Expr r = subtractLn2Times(bounded, n.value);
  Expr reduced = expOfReduced(r, polynomial(r, kExp));
  if (isShort)
    return select(x < leastForExp(x), 0, avx512::scale(reduced, n.value));
  return scale(reduced, n);
}

Expr expandExp2(Expr x) {
  auto bias = static_cast<double>(exponentBias(x));
  x = atMost(atLeast(x, -2 * bias), bias + 2);
  Rounded n = roundProduct(x, 1, 2 * exponentBias(x));
  Expr r = (x - n.value) * ln2;
  return scale(expOfReduced(r, polynomial(r, kExp)), n);
}

Expr expandExpm1(Expr x) {
  // Half the result is computed, because 2^n overflows a little before e^x does.
  Expr half = boundedExpm1(atMost(atLeast(x, -40), mostForExp(x)), 1);
  return select(abs(x) < 0x1p-60, x, half + half);
}

Expr expandLog(Expr x, bool hasAvx512) {
  if (hasAvx512 && avx512::fillsRegisters(x)) {
    Expr e = avx512::exponent(x), m = avx512::significand(x);
    Expr isHigh = m >= std::numbers::sqrt2;
    Expr f = select(isHigh, m * 0.5, m) - 1;
    return logOfReduced(select(isHigh, e + 1, e), f);
  }
  auto [e, f] = splitForLog(x);
  return withLogOfNonPositive(x, select(x < kInfinity, logOfReduced(e, f), x));
}

Expr expandLog1p(Expr x) {
  Expr result = copySign(logOfOnePlus(x, x.constant(0)), x);
  return withLogOfNonPositive(x + 1, select(x < kInfinity, result, x));
}

Expr expandLog2(Expr x) {
  auto [e, f] = splitForLog(x);
  auto [s, rest] = factorLogExcess(f, kLog);
  Expr result = e + fma(f, log2e, s * rest * log2e);
  return withLogOfNonPositive(x, select(x < kInfinity, result, x));
}

Expr expandTanh(Expr x) {
  Expr a = atMost(abs(x), 20);
  Expr grown = boundedExpm1(a + a);
  return copySign(grown / (grown + 2), x);
}

Expr expandErf(Expr x) {
  Expr a = atMost(abs(x), byType(x, 4, 6));
  return copySign(boundedExpm1(-fma(polynomial(a, kErf), a, a)), x);
}

Expr expandErfc(Expr x) {
  Expr a = atMost(abs(x), byType(x, 10.1, 27.3));
  Expr u = a / (a + 2);
  Expr correction = u * polynomial(u - 0.5, kErfc);

  // a^2 is never rounded before the multiple of ln(2) has cancelled most of it.
  Expr negated = -a;
  Rounded n = exponentOfExp(negated * a);
  Expr r = fma(n.value, -ln2Low(x), fma(negated, a, n.value * -ln2High(x)));
  Expr gauss = expm1OfReduced(r);

  Expr excess = fma(gauss, correction, correction) + gauss;
  Expr result = scale(erfcQuotient(excess, a), n);
  return select(x < 0, 2 - result, result);
}

Expr expandPow(Expr x, Expr y) {
  Expr a = abs(x);
  Expr isFinite = a < kInfinity;
  Expr isOrdinary = isFinite & (a > 0);
  Expr special = select(a == 0, -kInfinity, a);
  Expr result = x.isF64() ? powOfMagnitudeF64(a, y, isOrdinary, special)
                          : powOfMagnitudeF32(a, y, isOrdinary, special);
  // These hold even where the other operand is infinite or a NaN.
  Expr isOne = (y == 0) | (x == 1);
  result = select(isOne | ((a == 1) & (y == y)), 1, result);

  Expr whole = isInteger(y);
  Expr odd = whole & ~isInteger(y * 0.5);
  result = select(odd, copySign(result, x), result);
  return select((x < 0) & isFinite & ~whole, kNaN, result);
}

Expr expandSin(Expr x) { return select(x == 0, x, shiftedSin(x, 0)); }

Expr expandCos(Expr x) { return shiftedSin(x, 1); }

Expr expandTan(Expr x) {
  // The reduced angle is r + low, or the errors of the sine and the cosine would pass 3 ULP.
  Rounded n = roundProduct(x, 2 / std::numbers::pi, 0);
  auto [first, second, third] = quarterTurn(x);
  Compensated turns = exactProduct(n.value, x.constant(-second));
  auto [r, lost] = exactSum(fma(n.value, -first, x), turns.high);
  Expr low = fma(n.value, -third, lost + turns.low);
  Expr square = r * r;
  Expr sine = r + fma(fma(polynomial(square, kSin), r, low * -0.5), square, low);
  Expr cosine = fma(polynomial(square, kCos), square, -r * low) + 1;
  Expr isEven = (n.biased & 1) == 0;
  Expr numerator = select(isEven, sine, -cosine);
  return select(x == 0, x, numerator / select(isEven, cosine, sine));
}

Expr isHugeAngle(Expr x) { return abs(x) > byType(x, 0x1p17, 0x1p40); }

Expr expandRemainder(Expr x, Expr y) {
  // The rounded quotient may reach the next whole number, but no further.
  Expr a = abs(x), b = abs(y);
  Expr rest = fma(-floor(a / b), b, a);
  return select(a < b, x, copySign(select(rest < 0, rest + b, rest), x));
}

Expr isHugeQuotient(Expr x, Expr y) {
  Expr a = abs(x);
  return (a / abs(y) >= std::ldexp(2.0, x.mantissaBits())) & (y != 0);
}

Expr expandCbrt(Expr x) {
  Expr isSmall = abs(x) < 0x1p-30;
  Expr a = abs(x) * select(isSmall, byType(x, 0x1p90, 0x1p600), x.constant(1));
  // The bits of a float are about its logarithm, so a third of them is within 4% of a^(-1/3).
  int64_t lowBits = x.width() - 32;
  Expr top = (a.bits() >> lowBits).toInteger(32).cast<arith::SIToFPOp>(x.builder().getF32Type());
  Expr guess = fma(top, -1.0 / 3, byType(x, 0x54a2'32a0, 0x553e'f0f0))
                   .cast<arith::FPToSIOp>(x.builder().getI32Type());
  Expr inverse = (guess.toInteger(x.width()) << lowBits).bitsAs(x.elementType());
  // Each step takes the series of (1 - e)^(-1/3).
  auto refine = [&](ArrayRef<double> series) {
    Expr e = fma(-(a * inverse), inverse * inverse, 1);
    inverse = fma(inverse * e, polynomial(e, series), inverse);
  };
  refine({1.0 / 3, 2.0 / 9, 14.0 / 81});
  if (x.isF64())
    refine({1.0 / 3, 2.0 / 9});
  Expr square = inverse * inverse, root = a * square;
  root = fma(fma(-root, root * root, a), square * (1.0 / 3), root);
  root = root * select(isSmall, byType(x, 0x1p-30, 0x1p-200), x.constant(1));
  return select((a > 0) & (a < kInfinity), copySign(root, x), x);
}

Expr expandAtan2(Expr y, Expr x) {
  Expr rise = abs(y), run = abs(x);
  Expr isSteep = rise > run;
  Expr lesser = select(isSteep, run, rise), greater = select(isSteep, rise, run);
  // Neither the sum below may overflow, nor the remainder of the division underflow.
  Expr factor =
      select(greater < byType(x, 0x1p63, 0x1p511), byType(x, 0x1p61, 0x1p509), x.constant(0x1p-4));
  Expr isLimit = (greater == 0) | (greater == kInfinity);
  lesser = select(isLimit, select(lesser == kInfinity, 1, lesser * 0), lesser * factor);
  greater = select(isLimit, 1, greater * factor);

  // Beyond a slope of 1/2, the angle is measured from the diagonal. The difference is exact.
  Expr fromDiagonal = select(lesser + lesser > greater, 1, x.constant(0));
  Expr numerator = fma(-fromDiagonal, greater, lesser);
  Expr divisor = fma(fromDiagonal, lesser, greater);
  Expr divisorLow = fma(fromDiagonal, lesser, greater - divisor);
  Expr inverse = 1 / divisor, t = numerator * inverse;
  Expr low = fma(-t, divisorLow, fma(-t, divisor, numerator)) * inverse;
  Expr square = t * t;
  Expr excess = fma(fma(polynomial(square, kAtan), t, -low), square, low);

  // The angle is eighths pi/4 + direction (t + excess). The first part of pi/4 is short, so its
  // multiples are exact.
  Expr isLeft = x.bits() < 0;
  Expr direction = select(isSteep ^ isLeft, -1, x.constant(1));
  Expr eighths = fma(direction, fromDiagonal, select(isSteep, 2, select(isLeft, 4, x.constant(0))));
  Expr start = eighths * byType(x, 0x1.921fb0p-1, 0x1.921fb54442d18p-1);
  Expr angle = fma(direction, t, start);
  Expr lost = fma(direction, t, start - angle);
  lost = fma(eighths, byType(x, 0x1.5110b4p-23, 0x1.1a62633145c07p-55), lost);
  return copySign(angle + fma(direction, excess, lost), y);
}

Expr expandAsin(Expr x) { return expandAtan2(x, sqrt(fma(-x, x, 1))); }

Expr expandAcos(Expr x) { return expandAtan2(sqrt(fma(-x, x, 1)), x); }

Expr expandSinh(Expr x) {
  Expr a = abs(x);
  return select(a < 0x1p-30, x, copySign(hyperbolic(a, -1), x));
}

Expr expandCosh(Expr x) { return hyperbolic(abs(x), 1); }

Expr expandAsinh(Expr x) {
  Expr a = abs(x);
  return copySign(inverseHyperbolic(a, fma(a, a / (sqrt(fma(a, a, 1)) + 1), a)), x);
}

Expr expandAcosh(Expr x) {
  return select(x < 1, kNaN, inverseHyperbolic(x, (x - 1) + sqrt(fma(x, x, -1))));
}

Expr expandAtanh(Expr x) {
  Expr a = abs(x), twice = a + a;
  Expr result = logOfOnePlus(fma(twice, a / (1 - a), twice), x.constant(0)) * 0.5;
  return copySign(select(a < 1, result, select(a == 1, kInfinity, x.constant(kNaN))), x);
}

} // namespace tenon::scalar
