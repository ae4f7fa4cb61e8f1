// Elementary functions of f32 and f64, scalar or vector, without branches. They rely on a fused
// multiply-add, and are right for subnormals, infinities, NaNs and signed zeros.
#pragma once

#include "Core/Scalar/Expr.h"

namespace tenon::scalar {

/// `hasAvx512` shortens the code, and changes no bit.
Expr expandExp(Expr x, bool hasAvx512);
Expr expandLog(Expr x, bool hasAvx512);

Expr expandExp2(Expr x);
Expr expandExpm1(Expr x);
Expr expandLog1p(Expr x);
Expr expandLog2(Expr x);
Expr expandTanh(Expr x);
Expr expandErf(Expr x);
Expr expandErfc(Expr x);
Expr expandPow(Expr x, Expr y);
Expr expandCbrt(Expr x);

Expr expandAtan2(Expr y, Expr x);
Expr expandAsin(Expr x);
Expr expandAcos(Expr x);
Expr expandSinh(Expr x);
Expr expandCosh(Expr x);
Expr expandAsinh(Expr x);
Expr expandAcosh(Expr x);
Expr expandAtanh(Expr x);

/// Accurate only where `isHugeAngle` is false.
Expr expandSin(Expr x);
Expr expandCos(Expr x);
Expr expandTan(Expr x);
Expr isHugeAngle(Expr x);

/// C's fmod. It is exact, except where `isHugeQuotient`.
Expr expandRemainder(Expr x, Expr y);
Expr isHugeQuotient(Expr x, Expr y);

} // namespace tenon::scalar
