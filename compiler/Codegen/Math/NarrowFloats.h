// Conversions between f32 or f64 and the encodings of narrower floats, in integer arithmetic.
#pragma once

#include "Core/Scalar/Expr.h"

namespace tenon::scalar {

/// The f32 that `code`, an integer as wide as `format`, stands for.
Expr decodeFloat(Expr code, mlir::FloatType format);

/// The code in `format` nearest to the f32 or f64 `x`, ties to even. As in ml_dtypes, a number that
/// is too large becomes infinity, failing that NaN, and failing that the largest number.
Expr encodeFloat(Expr x, mlir::FloatType format);

/// The integer `x` as an f32 or f64 that rounds to any narrower float as `x` itself would.
Expr integerToFloatForRounding(Expr x, bool isSigned);

/// `encodeFloat` to bf16 of an f32 that, if it is a NaN, has nothing in its lower 16 bits.
Expr roundToBfloat(Expr x);

} // namespace tenon::scalar
