// The four element types, and LAPACK's declarations in their terms.
#pragma once

#define lapack_complex_float _Complex float
#define lapack_complex_double _Complex double
#include <lapack.h>

#include "xla/ffi/api/c_api.h"

#include <limits>
#include <tuple>
#include <type_traits>

namespace tenon::lapack {

using Int = lapack_int;
using Complex64 = lapack_complex_float;
using Complex128 = lapack_complex_double;

/// Fortran takes the length of each string after all the other arguments. Flags are one letter.
constexpr size_t kLetter = 1;

template <typename T>
constexpr bool kIsComplex = !std::is_floating_point_v<T>;
template <typename T>
constexpr bool kIsSingle = std::is_same_v<T, float> || std::is_same_v<T, Complex64>;
template <typename T>
using Real = std::conditional_t<kIsSingle<T>, float, double>;
template <typename T>
using Complex = std::conditional_t<kIsSingle<T>, Complex64, Complex128>;

/// The choice for `T`, of four in LAPACK's order: s, d, c, z.
template <typename T>
consteval auto pick(auto s, auto d, auto c, auto z) {
  return std::get<2 * kIsComplex<T> + !kIsSingle<T>>(std::tuple(s, d, c, z));
}

template <typename T>
constexpr XLA_FFI_DataType kType = pick<T>(XLA_FFI_DataType_F32, XLA_FFI_DataType_F64,
                                           XLA_FFI_DataType_C64, XLA_FFI_DataType_C128);

/// |re| + |im|, which is within a factor of the square root of 2 of the modulus.
template <typename T>
Real<T> getMagnitude(T x) {
  return __builtin_elementwise_abs(__real__ x) + __builtin_elementwise_abs(__imag__ x);
}

/// Whether the modulus is finite. LAPACK scales a matrix by the largest one.
template <typename T>
bool isFinite(T x) {
  constexpr Real<T> kMax = std::numeric_limits<Real<T>>::max();
  return getMagnitude(x) <= kMax || __builtin_hypot(__real__ x, __imag__ x) <= kMax;
}

} // namespace tenon::lapack
