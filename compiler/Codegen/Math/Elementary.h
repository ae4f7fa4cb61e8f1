// Elementary functions of f32 and f64, scalar or vector, without branches. They rely on a fused
// multiply-add, and are right for subnormals, infinities, NaNs and signed zeros.
#pragma once

#include "Core/Scalar/Expr.h"

namespace tenon::scalar {

Expr expandExp(Expr x);
Expr expandExp2(Expr x);
Expr expandExpm1(Expr x);
Expr expandLog(Expr x);
Expr expandLog1p(Expr x);
Expr expandLog2(Expr x);
Expr expandTanh(Expr x);
Expr expandErf(Expr x);
Expr expandErfc(Expr x);
Expr expandPow(Expr x, Expr y);

/// Accurate only where `isHugeAngle` is false.
Expr expandSin(Expr x);
Expr expandCos(Expr x);
Expr isHugeAngle(Expr x);

/// Rarer functions, of f32 numbers held in f64. The spare precision and range let textbook formulas
/// do, so the results are good only once rounded to f32.
namespace single {

Expr expandAtan2(Expr y, Expr x);
Expr expandAsin(Expr x);
Expr expandAcos(Expr x);
Expr expandSinh(Expr x);
Expr expandCosh(Expr x);
Expr expandAsinh(Expr x);
Expr expandAcosh(Expr x);
Expr expandAtanh(Expr x);

} // namespace single

} // namespace tenon::scalar
