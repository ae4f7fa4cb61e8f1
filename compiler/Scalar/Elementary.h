// Elementary functions of f32 and f64, scalar or vector, without branches. They rely on a fused
// multiply-add, and are right for subnormals, infinities, NaNs and signed zeros.
#pragma once

#include "Scalar/Expr.h"

namespace tenon::scalar {

Expr expandExp(Expr x);
Expr expandExpm1(Expr x);
Expr expandLog(Expr x);
Expr expandLog1p(Expr x);
Expr expandTanh(Expr x);
Expr expandErf(Expr x);
Expr expandErfc(Expr x);
Expr expandPow(Expr x, Expr y);

/// Accurate only where `isHugeAngle` is false.
Expr expandSin(Expr x);
Expr expandCos(Expr x);
Expr isHugeAngle(Expr x);

} // namespace tenon::scalar
