#include "Core/Scalar/Special.h"

#include "Core/Scalar/Coefficients.h"
#include "Core/Scalar/Rare.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace tenon::scalar {
namespace {

using std::numbers::pi;

/// The Bernoulli numbers B2, B4, ..., B24.
constexpr double kBernoulli[] = {
    1.0 / 6, -1.0 / 30,     1.0 / 42,      -1.0 / 30,       5.0 / 66,       -691.0 / 2730,
    7.0 / 6, -3617.0 / 510, 43867.0 / 798, -174611.0 / 330, 854513.0 / 138, -236364091.0 / 2730};

/// From here on, the asymptotic series of the gamma function reach f64 precision in 8 terms.
constexpr int kAsymptotic = 10;

/// Vectors are only found in kernels. Scalars stay free of branches, for the export to linalg.
Expr selectRare(Expr isRare, Expr usual, function_ref<Expr()> rare) {
  if (isa<VectorType>(usual.value().getType()))
    return branchIfRare(isRare, usual, rare);
  return select(isRare, rare(), usual);
}

/// x^y for x >= 0, to the precision of the special functions, in a third of the code of `pow`.
Expr roughPower(Expr x, Expr y) { return select(x == 1, 1, exp(log(x) * y)); }

/// The sum over k >= 1 of B_2k / divisor(2k) * x^(k - 1).
Expr bernoulliSeries(Expr x, function_ref<double(double)> divisor) {
  SmallVector<double> terms;
  for (int k = 1; k <= 8; ++k)
    terms.push_back(kBernoulli[k - 1] / divisor(2 * k));
  return polynomial(x, terms);
}

/// The power series that starts with `first`, and whose k-th coefficient is the previous one times
/// `ratio(k)`.
Expr hypergeometricSeries(Expr x, int count, double first, function_ref<double(double)> ratio) {
  SmallVector<double> terms{first};
  for (int k = 1; k < count; ++k)
    terms.push_back(terms.back() * ratio(k));
  return polynomial(x, terms);
}

Expr logGammaOfPositive(Expr x) {
  // Below kAsymptotic, gamma(x + 1) = x gamma(x) moves x to within 1/2 of 2.
  Expr nearest = roundEven(x);
  Expr t = x - nearest;
  Expr raised = nearest < 2;
  Expr product = select(raised, select(nearest == 0, fma(x, x, x), x), 1);
  for (int k = 2; k < kAsymptotic; ++k)
    product = product * select(nearest > k, t + k, 1);
  Expr large = x >= kAsymptotic;
  Expr logarithm = log(select(large, x, product));
  Expr small = fma(t, polynomial(t, kLogGamma), select(raised, -logarithm, logarithm));

  Expr inverse = 1 / x;
  Expr series = bernoulliSeries(inverse * inverse, [](double n) { return n * (n - 1); });
  Expr rest = fma(series, inverse, (std::log(2 * pi) - 1) / 2);
  return select(large, fma(x - 0.5, logarithm - 1, rest), small);
}

Expr digammaOfPositive(Expr x) {
  // digamma(x) = digamma(x + n) - 1/x - ... - 1/(x + n - 1), with the fractions added as one.
  Expr numerator = x.constant(1), denominator = x;
  for (int k = 1; k < kAsymptotic; ++k) {
    Expr next = x + k;
    numerator = fma(numerator, next, denominator);
    denominator = denominator * next;
  }
  Expr small = x < kAsymptotic;
  Expr shifted = select(small, x + kAsymptotic, x);
  Expr inverse = 1 / shifted;
  Expr series = bernoulliSeries(inverse * inverse, [](double n) { return n; });
  Expr asymptotic = fma(-inverse, fma(series, inverse, 0.5), log(shifted));
  return asymptotic - select(small, numerator / denominator, 0);
}

/// Adds the first terms, and the rest by the Euler-Maclaurin formula.
Expr zetaOfPositive(Expr s, Expr q) {
  constexpr int kTerms = 9;
  Expr negated = -s, a = q + kTerms;
  Expr inverse = 1 / a;
  Expr series = s.constant(0);
  for (int k = std::size(kBernoulli); k >= 1; --k) {
    Expr step = (s + (2 * k - 1)) * inverse;
    step = step * ((s + 2 * k) * inverse);
    series = fma(series, step, kBernoulli[k - 1] / std::tgamma(2 * k + 1));
  }
  Expr last = roughPower(a, negated);
  Expr sum = select(last == 0, 0, last * fma(series, s * inverse, a / (s - 1) + 0.5));
  for (int k = kTerms - 1; k >= 0; --k)
    sum = sum + roughPower(q + k, negated);
  return sum;
}

/// (-1)^n for an integer n.
Expr alternatingSign(Expr n) { return select(isInteger(n * 0.5), 1, n.constant(-1)); }

} // namespace

// The change of variable is from Giles, "Approximating the erfinv function".
Expr erfInv(Expr x) {
  Expr w = -log(fma(-x, x, 1));
  Expr centre = polynomial(w - 2.5, kErfInvCentre);
  return x * selectRare(w >= 5, centre, [&] {
           return select(w == kInfinity, w, polynomial(sqrt(w) - (x.isF64() ? 4 : 3), kErfInvTail));
         });
}

Expr logGamma(Expr x) {
  Expr direct = logGammaOfPositive(abs(x));
  Expr result = selectRare(x < -0x1p-60, direct, [&] {
    // gamma(x) gamma(-x) = -pi / (x sin(pi x)), which underflows only where gamma(x) is 1/x.
    Expr sine = sin((x - roundEven(x)) * pi);
    return -log(abs(x * sine) / pi) - direct;
  });
  return select(isInfinite(x), kInfinity, result);
}

Expr digamma(Expr x) {
  Expr negative = x <= 0;
  Expr direct = digammaOfPositive(select(negative, 1 - x, x));
  return selectRare(negative, direct, [&] {
    Expr angle = (x - roundEven(x)) * pi;
    Expr cosine = cos(angle);
    return select(angle == 0, kNaN, direct - cosine * pi / sin(angle));
  });
}

Expr zeta(Expr s, Expr q) {
  // For q < 0, the terms with a negative base are (-1)^s (zeta(s, 1 - f) - zeta(s, 1 - q)), where f
  // is the first positive base.
  Expr negative = q <= 0;
  Expr sum = zetaOfPositive(s, select(negative, q - floor(q), q));
  Expr result = selectRare(negative, sum, [&] {
    Expr before = zetaOfPositive(s, floor(q) + 1 - q);
    before = before - zetaOfPositive(s, 1 - q);
    Expr sign = alternatingSign(s);
    Expr pole = select(sign > 0, kInfinity, s.constant(kNaN));
    return select(isInteger(s), select(isInteger(q), pole, fma(sign, before, sum)), kNaN);
  });
  return select(s == 1, kInfinity, select(s < 1, kNaN, result));
}

Expr polygamma(Expr n, Expr x) {
  Expr order = n + 1;
  Expr factorial = roundEven(exp(logGammaOfPositive(order)));
  Expr higher = alternatingSign(order) * factorial * zeta(order, x);
  return select(isInteger(n) & (n >= 0), selectRare(n == 0, higher, [&] { return digamma(x); }),
                kNaN);
}

Expr besselI1e(Expr x) {
  Expr a = abs(x);
  Expr decay = a * exp(-a);
  auto sumSeries = [&](int count) {
    auto ratio = [](double k) { return 0.25 / (k * (k + 1)); };
    return hypergeometricSeries(a * a, count, 0.5, ratio) * decay;
  };
  Expr small = selectRare(a >= 3, sumSeries(14), [&] { return sumSeries(34); });
  Expr magnitude = selectRare(a >= 20, small, [&] {
    auto ratio = [](double k) { return (2 * k - 3) * (2 * k + 1) / (8 * k); };
    return hypergeometricSeries(1 / a, 26, 1 / std::sqrt(2 * pi), ratio) / sqrt(a);
  });
  return copySign(magnitude, x);
}

} // namespace tenon::scalar
