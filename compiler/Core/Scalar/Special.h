// Special functions, written with the ops of the math dialect. All but erfInv take f64.
#pragma once

#include "Core/Scalar/Expr.h"

namespace tenon::scalar {

Expr erfInv(Expr x);
Expr logGamma(Expr x);
Expr digamma(Expr x);
Expr polygamma(Expr n, Expr x);
/// Hurwitz's zeta function: the sum of (q + k)^-s over k >= 0.
Expr zeta(Expr s, Expr q);
/// e^-|x| I1(x).
Expr besselI1e(Expr x);

} // namespace tenon::scalar
