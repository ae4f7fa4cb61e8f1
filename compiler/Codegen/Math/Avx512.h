// AVX-512's instructions that take floats apart and put them together. They are exact, or round
// once, so what uses them has the same bits as the portable code.
#pragma once

#include "Core/Scalar/Expr.h"

namespace tenon::scalar::avx512 {

/// Whether `x` is a vector that the functions below take.
bool fillsRegisters(Expr x);

/// `x * 2^n` for a whole float `n`.
Expr scale(Expr x, Expr n);
/// The e of `|x| = 2^e m`, with m from 1 to 2. It is -inf for a zero, and inf for an infinity.
Expr exponent(Expr x);
/// That m. It is 1 for a zero or for inf, and a NaN for a negative number.
Expr significand(Expr x);

} // namespace tenon::scalar::avx512
