// Complex arithmetic on pairs of real scalars or vectors.
#pragma once

#include "Core/Scalar/Expr.h"

namespace tenon::scalar {

struct Complex {
  Expr re, im;

  /// The parts of a complex number, or of a vector of them as in Lanes.h.
  static Complex unpack(mlir::ImplicitLocOpBuilder &b, mlir::Value value);
  /// The inverse of `unpack`.
  mlir::Value pack() const;

  Complex toFloat(mlir::Type part) const { return {re.toFloat(part), im.toFloat(part)}; }
  Complex constant(double real) const { return {re.constant(real), re.constant(0)}; }
};

inline Complex operator+(Complex z, Complex w) { return {z.re + w.re, z.im + w.im}; }
inline Complex operator-(Complex z, Complex w) { return {z.re - w.re, z.im - w.im}; }
inline Complex operator-(Complex z) { return {-z.re, -z.im}; }
inline Complex operator*(Complex z, Expr x) { return {z.re * x, z.im * x}; }
inline Complex conj(Complex z) { return {z.re, -z.im}; }
inline Expr operator==(Complex z, Complex w) { return (z.re == w.re) & (z.im == w.im); }
inline Complex select(Expr condition, Complex z, Complex w) {
  return {select(condition, z.re, w.re), select(condition, z.im, w.im)};
}
Complex operator*(Complex z, Complex w);
Complex square(Complex z);

Complex operator/(Complex z, Complex w);
Expr abs(Complex z);
Complex sign(Complex z);

// The functions below take f64 parts. Branch cuts are C's, with the side chosen by a zero's sign.

Complex sqrt(Complex z);
Complex rsqrt(Complex z);
Complex cbrt(Complex z);
Complex exp(Complex z);
Complex exp2(Complex z);
Complex expm1(Complex z);
Complex log(Complex z);
Complex log1p(Complex z);
Complex log2(Complex z);
Complex logistic(Complex z);
Complex pow(Complex z, Complex w);
Complex sin(Complex z);
Complex cos(Complex z);
Complex tan(Complex z);
Complex sinh(Complex z);
Complex cosh(Complex z);
Complex tanh(Complex z);
Complex asin(Complex z);
Complex acos(Complex z);
Complex atan(Complex z);
Complex asinh(Complex z);
Complex acosh(Complex z);
Complex atanh(Complex z);
Complex atan2(Complex y, Complex x);

/// Computes the op of the `complex` dialect that is called `name` on parts of any float type.
mlir::Value expandComplexOp(llvm::StringRef name, llvm::ArrayRef<Complex> operands);

} // namespace tenon::scalar
