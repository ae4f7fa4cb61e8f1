// Arithmetic that reads the same for real and complex numbers, alone or with one in each lane.
#pragma once

#include "../Problem.h"

#include <limits>
#include <type_traits>

#define TENON_UNROLL _Pragma("clang loop unroll(full)")

namespace tenon::dense {

template <typename R>
using Vector = R __attribute__((ext_vector_type(kVectorBytes / sizeof(R))));

template <typename X>
struct Complex {
  X re, im;

  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend Complex operator*(Complex a, X b) { return {a.re * b, a.im * b}; }
  friend Complex operator/(Complex a, X b) { return {a.re / b, a.im / b}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
};

template <typename X>
constexpr bool kIsComplex = requires(X x) { x.re; };

template <typename X>
auto real(X x) {
  if constexpr (kIsComplex<X>)
    return x.re;
  else
    return x;
}
template <typename X>
using Real = decltype(real(X{}));

template <typename X>
Real<X> imag(X x) {
  if constexpr (kIsComplex<X>)
    return x.im;
  else
    return X{};
}

/// Drops `im` if `X` is real.
template <typename X>
X fromParts(Real<X> re, Real<X> im = {}) {
  if constexpr (kIsComplex<X>)
    return {re, im};
  else
    return re;
}

template <typename X>
X conj(X x) {
  return fromParts<X>(real(x), -imag(x));
}

/// A `T` in each lane, with the real and imaginary parts in vectors of their own.
template <typename T>
using Lanes = std::conditional_t<kIsComplex<T>, Complex<Vector<Real<T>>>, Vector<Real<T>>>;

template <typename X>
auto getLane(X x, Index lane) {
  if constexpr (std::is_arithmetic_v<X>)
    return x;
  else
    return x[lane];
}
template <typename X>
using Limits = std::numeric_limits<decltype(getLane(Real<X>{}, 0))>;

template <typename Mask>
bool any(Mask mask) {
  if constexpr (std::is_arithmetic_v<Mask>)
    return mask;
  else
    return __builtin_reduce_or(mask < 0);
}

template <typename X>
X select(auto mask, X x, X y) {
  if constexpr (kIsComplex<X>)
    return {mask ? x.re : y.re, mask ? x.im : y.im};
  else
    return mask ? x : y;
}

auto abs(auto x) { return __builtin_elementwise_abs(x); }
auto sqrt(auto x) { return __builtin_elementwise_sqrt(x); }
auto copySign(auto x, auto sign) { return __builtin_elementwise_copysign(x, sign); }
/// These give `y` if either is NaN.
auto max(auto x, auto y) { return x > y ? x : y; }
auto min(auto x, auto y) { return x < y ? x : y; }

template <typename X>
auto fold(X x, auto combine) {
  if constexpr (std::is_arithmetic_v<X>)
    return x;
  else
    return fold(combine(x.lo, x.hi), combine);
}
auto sumLanes(auto x) {
  return fold(x, [](auto a, auto b) { return a + b; });
}
auto maxLane(auto x) {
  return fold(x, [](auto a, auto b) { return max(a, b); });
}
auto minLane(auto x) {
  return fold(x, [](auto a, auto b) { return min(a, b); });
}

/// `sum + a b`, fused.
template <typename X>
X addProduct(X sum, X a, X b) {
  if constexpr (kIsComplex<X>)
    return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
  else
    return sum + a * b;
}

auto isZero(auto x) { return real(x) == 0 && imag(x) == 0; }

template <typename X>
Real<X> getSquare(X x) {
  return kIsComplex<X> ? real(x) * real(x) + imag(x) * imag(x) : real(x) * real(x);
}

/// What LAPACK chooses a pivot by.
template <typename X>
Real<X> getWeight(X x) {
  return kIsComplex<X> ? abs(real(x)) + abs(imag(x)) : abs(real(x));
}

template <typename X>
Real<X> getLargerPart(X x) {
  return kIsComplex<X> ? max(abs(real(x)), abs(imag(x))) : abs(real(x));
}

/// A power of two near `x` whose reciprocal is finite. Scaling by it rounds nothing.
template <typename X>
X getPowerOfTwo(X x) {
  using Word = std::conditional_t<sizeof(Limits<X>::min()) == 4, int32_t, int64_t>;
  using Bits = std::conditional_t<std::is_arithmetic_v<X>, Word, Vector<Word>>;
  X clamped = min(max(x, X(Limits<X>::min())), X(1 / Limits<X>::min()));
  return __builtin_bit_cast(X, __builtin_bit_cast(Bits, clamped) &
                                   __builtin_bit_cast(Word, Limits<X>::infinity()));
}

/// Dividing multiplies by `turn`, whose modulus is near 1, and divides by `size`. A reciprocal
/// would overflow for a subnormal number, and leave `x / x` short of 1.
template <typename X>
struct Divisor {
  explicit Divisor(X x) : size(kIsComplex<X> ? getLargerPart(x) : real(x)) {
    if constexpr (kIsComplex<X>)
      turn = conj(x / size) / getSquare(x / size);
  }

  X operator()(X x) const { return (kIsComplex<X> ? x * turn : x) / size; }

  X turn{};
  Real<X> size;
};

} // namespace tenon::dense
