#include "Core/Scalar/Complex.h"

#include "Core/Scalar/Exact.h"
#include "Core/Scalar/Lanes.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace tenon::scalar {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

Complex timesI(Complex z) { return {-z.im, z.re}; }
Complex overI(Complex z) { return {z.im, -z.re}; }
Expr isZero(Complex z) { return z == z.constant(0); }
Expr isInfinite(Complex z) { return isInfinite(z.re) | isInfinite(z.im); }
Expr largerPart(Complex z) { return abs(z.re).apply<arith::MaximumFOp>(abs(z.im)); }

bool isPositiveZero(Value x) {
  std::optional<double> number = getUniformConstant(x);
  return number && *number == 0 && !std::signbit(*number);
}

/// `x * y`, except that an exact zero in `x` outweighs an overflow in `y`.
Expr timesKeepingZero(Expr x, Expr y) { return x * select(x == 0, copySign(1, y), y); }

/// `x * y + z * w`.
Expr dot(Expr x, Expr y, Expr z, Expr w) { return fma(x, y, z * w); }

/// `start + x^2 + y^2`, accurate even where the terms cancel.
Expr addSquares(Expr start, Complex z) {
  Compensated x = exactProduct(z.re, z.re), y = exactProduct(z.im, z.im);
  Compensated first = exactSum(start, x.high);
  Compensated second = exactSum(first.high, y.high);
  Compensated lows = exactSum(x.low, y.low);
  Compensated third = exactSum(lows.high, first.low);
  return (second.high + third.high) + (second.low + (lows.low + third.low));
}

/// A number times an even power of two, chosen so that its squares neither overflow nor vanish.
class Scaled {
public:
  explicit Scaled(Complex z) : Scaled(z, largerPart(z)) {}

  /// Picks by the way that the number was scaled.
  Expr pick(double shrunk, double same, double grown) const {
    return select(large, shrunk, select(small, grown, z.re.constant(same)));
  }
  /// The factor by which a small number grows, and a large one shrinks.
  double step() const { return z.re.isF64() ? 0x1p600 : 0x1p100; }
  Complex value() const {
    Expr factor = pick(1 / step(), 1, step());
    return {z.re * factor, z.im * factor};
  }
  Expr magnitude() const {
    auto [x, y] = value();
    return select(isInfinite(z), kInfinity, sqrt(dot(x, x, y, y)));
  }

private:
  Scaled(Complex z, Expr larger)
      : z(z), large(larger > (larger.isF64() ? 0x1p500 : 0x1p60)),
        small(larger < (larger.isF64() ? 0x1p-400 : 0x1p-40)) {}

  Complex z;
  Expr large, small;
};

/// log |z|, accurate away from the unit circle.
Expr logAbs(Complex z) {
  Scaled scaled(z);
  return log(scaled.magnitude()) + scaled.pick(600 * ln2, 0, -600 * ln2);
}

/// log |z|, given |z|^2 - 1.
Expr logAbs(Complex z, Expr excess) {
  Expr isUsable = (excess > -0.875) & (excess < kInfinity);
  Expr near = log1p(excess) * 0.5;
  return select(isUsable, near, logAbs(z));
}

/// Beyond this size, 1 is negligible beside z^2.
Expr isHuge(Complex z) { return largerPart(z) > 0x1p30; }

/// What asin and acos share. With a = sqrt(1 - z) and b = sqrt(1 + z), Kahan's formulas ("Branch
/// cuts for complex elementary functions") add only terms of one sign.
struct InverseSine {
  explicit InverseSine(Complex z)
      : z(z), huge(isHuge(z)), a(sqrt(Complex{1 - z.re, -z.im})), b(sqrt(Complex{1 + z.re, z.im})) {
  }

  Expr imaginaryPart() const {
    Expr usual = dot(a.re, b.im, -a.im, b.re).apply<math::AsinhOp>();
    return copySign(select(huge, logAbs(z) + ln2, usual), z.im);
  }
  Expr asinRealPart() const {
    Expr usual = dot(a.re, b.re, -a.im, b.im);
    return atan2(z.re, select(huge, abs(z.im), usual));
  }
  Expr acosRealPart() const {
    Expr y = select(huge, abs(z.im), a.re);
    Expr angle = atan2(y, select(huge, z.re, b.re));
    return select(huge, angle, angle + angle);
  }

  Complex z;
  Expr huge;
  Complex a, b;
};

} // namespace

Complex Complex::unpack(ImplicitLocOpBuilder &b, Value value) {
  auto getPart = [&](int64_t position) {
    return Expr(b, b.createOrFold<LLVM::ExtractValueOp>(value, ArrayRef(position)));
  };
  if (isComplexVector(value.getType()))
    return {getPart(0), getPart(1)};
  return {{b, b.createOrFold<complex::ReOp>(value)}, {b, b.createOrFold<complex::ImOp>(value)}};
}

Value Complex::pack() const {
  ImplicitLocOpBuilder &b = re.builder();
  Type type = getVectorType(ComplexType::get(re.elementType()), getWidth(re));
  if (!isComplexVector(type))
    return complex::CreateOp::create(b, type, re, im);
  Value pair = LLVM::PoisonOp::create(b, type);
  pair = LLVM::InsertValueOp::create(b, pair, re, ArrayRef<int64_t>{0});
  return LLVM::InsertValueOp::create(b, pair, im, ArrayRef<int64_t>{1});
}

// Without FMAs, so that a number times its conjugate is exactly real.
Complex operator*(Complex z, Complex w) {
  return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

Complex square(Complex z) {
  Expr isDiagonal = (abs(z.re) == abs(z.im)) & ~isInfinite(z.re);
  return {select(isDiagonal, 0, (z.re - z.im) * (z.re + z.im)), z.re * z.im * 2};
}

/// The textbook formula, for parts of f32: their products are exact in f64, and far from its
/// limits.
static Complex divideInF64(Complex z, Complex w, Expr larger) {
  Type f32 = z.re.elementType(), f64 = z.re.builder().getF64Type();
  // Zeros get the signs that Smith's method gives them. An infinity becomes a number that may meet
  // a zero, but overflows if it meets another.
  Expr sign = copySign(1, larger);
  auto widen = [&](Expr part) { return atMost(atLeast(part.toFloat(f64), -0x1p600), 0x1p600); };
  z = {widen(z.re), widen(z.im)};
  w = {widen(w.re * sign), widen(w.im * sign)};
  Expr norm = dot(w.re, w.re, w.im, w.im), inverse = 1 / norm;
  // A zero denominator gives infinities.
  w.re = select(norm == 0, 0x1p-400, w.re);
  // A NaN that meets a zero must not hide an infinity in the other part.
  auto meet = [](Expr part, Expr factor) { return select(factor == 0, copySign(1, part), part); };
  auto mix = [&](Expr x, Expr y) { return dot(meet(x, w.re), w.re, meet(y, w.im), w.im); };
  Complex product{mix(z.re, z.im), mix(z.im, -z.re)};
  return (product * inverse).toFloat(f32) * sign;
}

// Smith's method: numerator and denominator are divided by the denominator's larger part.
Complex operator/(Complex z, Complex w) {
  if (isPositiveZero(w.im)) {
    // Zeros get the same signs as below.
    auto zeroLike = [&](Expr part) { return copySign(0, w.re) * copySign(1, part); };
    return {(z.re + zeroLike(z.im)) / w.re, (z.im - zeroLike(z.re)) / w.re};
  }
  Expr swap = abs(w.re) < abs(w.im);
  if (!z.re.isF64())
    return divideInF64(z, w, select(swap, w.im, w.re));
  z = select(swap, overI(z), z);
  w = select(swap, overI(w), w);
  // The sums below could overflow at the very top of the range.
  auto isLarge = [](Expr part) { return abs(part) > 0x1p1022; };
  Expr factor = select(isLarge(w.re) | isLarge(z.re) | isLarge(z.im), 0.5, z.re.constant(1));
  z = {z.re * factor, z.im * factor};
  w = {w.re * factor, w.im * factor};
  // A zero denominator gives infinities, and a doubly infinite one zeros.
  Expr ratio = select(isInfinite(w.im), copySign(1, w.im), w.im) /
               select(isInfinite(w.im) | isZero(w), copySign(1, w.re), w.re);
  Expr divisor = select(ratio == 0, w.re, fma(w.im, ratio, w.re));
  // The smaller term of each sum must not be 0 * inf, nor an infinity that cancels the larger one.
  Expr isNegligible = (ratio == 0) | (isInfinite(z.re) & isInfinite(z.im));
  auto scale = [&](Expr part) { return ratio * select(isNegligible, copySign(1, part), part); };
  return {(z.re + scale(z.im)) / divisor, (z.im - scale(z.re)) / divisor};
}

Expr abs(Complex z) {
  Scaled scaled(z);
  Expr magnitude = scaled.magnitude();
  return magnitude * scaled.pick(scaled.step(), 1, 1 / scaled.step());
}

Complex sign(Complex z) {
  // This brings the magnitude into range, and loses no small part that would show in the result.
  Scaled scaled(z);
  z = z * scaled.pick(0.25, 1, scaled.step());
  Expr magnitude = abs(z);
  return select(magnitude == 0, z.constant(0), Complex{z.re / magnitude, z.im / magnitude});
}

Complex sqrt(Complex z) {
  Scaled scaled(z);
  Expr magnitude = scaled.magnitude();
  Expr larger = sqrt((abs(scaled.value().re) + magnitude) * 0.5);
  larger = select(isInfinite(z), kInfinity, larger * scaled.pick(0x1p300, 1, 0x1p-300));
  Expr smaller = select(larger == 0, 0, abs(z.im) / (larger + larger));
  smaller = select(isInfinite(z.im), kInfinity, smaller);
  Expr negative = z.re < 0;
  return {select(negative, smaller, larger), copySign(select(negative, larger, smaller), z.im)};
}

Complex rsqrt(Complex z) { return z.constant(1) / sqrt(z); }

Complex cbrt(Complex z) {
  Scaled scaled(z);
  Expr radius = scaled.magnitude().apply<math::CbrtOp>();
  radius = radius * scaled.pick(0x1p200, 1, 0x1p-200);
  Expr angle = atan2(z.im, z.re) / 3;
  return {cos(angle) * radius, timesKeepingZero(sin(angle), radius)};
}

Complex exp(Complex z) {
  // e^x may overflow where its product with a sine does not, so a large x is taken in two halves.
  Expr large = z.re > 700;
  Expr first = exp(select(large, z.re * 0.5, z.re));
  Expr second = select(large, first, 1);
  return {cos(z.im) * first * second, select(z.im == 0, z.im, sin(z.im) * first * second)};
}

Complex exp2(Complex z) {
  // As above, with a whole first part, so that powers of two are exact.
  Expr large = z.re > 1000;
  Expr power = select(large, z.re - 1000, z.re).apply<math::Exp2Op>();
  Expr first = select(large, 0x1p1000, z.re.constant(1)), angle = z.im * ln2;
  // An angle that is not finite leaves 2^-inf a zero, and 2^inf an infinity.
  Expr isLimit = isInfinite(z.re) & ~(abs(z.im) < kInfinity);
  Complex limit{power, select(large, kNaN, power)};
  Complex usual{cos(angle) * first * power, select(z.im == 0, z.im, sin(angle) * first * power)};
  return select(isLimit, limit, usual);
}

Complex expm1(Complex z) {
  Complex power = exp(z);
  Expr halfSine = sin(z.im * 0.5);
  Expr grown = z.re.apply<math::ExpM1Op>();
  Expr near = dot(grown, cos(z.im), halfSine * -2, halfSine);
  return {select(abs(z.re) < 1, near, power.re - 1), power.im};
}

Complex log(Complex z) { return {logAbs(z, addSquares(z.re.constant(-1), z)), atan2(z.im, z.re)}; }

Complex log1p(Complex z) {
  Complex sum{z.re + 1, z.im};
  return {logAbs(sum, addSquares(z.re + z.re, z)), atan2(sum.im, sum.re)};
}

Complex log2(Complex z) {
  Expr excess = addSquares(z.re.constant(-1), z);
  Scaled scaled(z);
  Expr far = scaled.magnitude().apply<math::Log2Op>();
  far = far + scaled.pick(600, 0, -600);
  // The bounds leave 1/2 and 2 to the formula that is exact for them.
  Expr near = log1p(excess) * (0.5 * log2e);
  return {select((excess > -0.74) & (excess < 2.9), near, far), atan2(z.im, z.re) * log2e};
}

Complex logistic(Complex z) {
  Expr negative = z.re < 0;
  Complex small = exp(select(negative, z, -z));
  return select(negative, small, z.constant(1)) / Complex{small.re + 1, small.im};
}

Complex pow(Complex z, Complex w) {
  Complex logarithm = log(z);
  Complex power = exp(Complex{dot(w.re, logarithm.re, -w.im, logarithm.im),
                              fma(w.re, logarithm.im, timesKeepingZero(w.im, logarithm.re))});
  power = select(isZero(z) & (w.re > 0), z.constant(0), power);
  return select(isZero(w) | (z == z.constant(1)), z.constant(1), power);
}

Complex sinh(Complex z) {
  return {cos(z.im) * z.re.apply<math::SinhOp>(),
          timesKeepingZero(sin(z.im), z.re.apply<math::CoshOp>())};
}

Complex cosh(Complex z) {
  return {cos(z.im) * z.re.apply<math::CoshOp>(),
          timesKeepingZero(sin(z.im), z.re.apply<math::SinhOp>())};
}

Complex tanh(Complex z) {
  Expr sine = sin(z.im), cosine = cos(z.im), sinhX = z.re.apply<math::SinhOp>();
  Expr divisor = dot(sinhX, sinhX, cosine, cosine);
  Expr re = sinhX * z.re.apply<math::CoshOp>() / divisor;
  Expr tail = sine * cosine * 4 * exp(abs(z.re) * -2);
  // As in C, an angle that is not finite matters unless the real part is infinite.
  Expr hasAngle = abs(z.im) < kInfinity;
  Expr saturated = ((abs(z.re) > 22) & hasAngle) | isInfinite(z.re);
  Complex limit{copySign(1, z.re), select(hasAngle, tail, copySign(0, z.im))};
  return select(saturated, limit, Complex{re, select(z.im == 0, z.im, sine * cosine / divisor)});
}

Complex sin(Complex z) { return overI(sinh(timesI(z))); }
Complex cos(Complex z) { return cosh(timesI(z)); }
Complex tan(Complex z) { return overI(tanh(timesI(z))); }

Complex asin(Complex z) {
  InverseSine inverse(z);
  return {inverse.asinRealPart(), inverse.imaginaryPart()};
}

Complex acos(Complex z) {
  InverseSine inverse(z);
  return {inverse.acosRealPart(), -inverse.imaginaryPart()};
}

Complex asinh(Complex z) { return overI(asin(timesI(z))); }

Complex acosh(Complex z) {
  Complex angle = acos(z);
  return {abs(angle.im), copySign(angle.re, z.im)};
}

Complex atanh(Complex z) {
  Expr x = abs(z.re), y = z.im, gap = 1 - x;
  Expr re = log1p(x * 4 / dot(gap, gap, y, y)) * 0.25;
  // Next to the pole, y^2 vanishes.
  re = select((gap == 0) & (abs(y) < 0x1p-30), (ln2 - log(abs(y))) * 0.5, re);
  Expr im = atan2(y + y, 0 - addSquares(x.constant(-1), z)) * 0.5;

  Expr inverse = select(isInfinite(z), 0, (z.constant(1) / Complex{x, y}).re);
  Expr huge = largerPart(z) > 0x1p60;
  return {copySign(select(huge, inverse, re), z.re),
          select(huge, copySign(std::numbers::pi / 2, y), im)};
}

Complex atan(Complex z) { return overI(atanh(timesI(z))); }

Complex atan2(Complex y, Complex x) {
  Complex radius = sqrt(square(x) + square(y));
  return overI(log((x + timesI(y)) / radius));
}

} // namespace tenon::scalar
