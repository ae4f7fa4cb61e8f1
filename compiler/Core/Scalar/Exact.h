// The element ops that need more than one arith op, but no approximation. Where the specification
// leaves a result open, it is XLA's.
#pragma once

#include "Core/Scalar/Expr.h"

namespace tenon::scalar {

/// Whether `x` is a constant, or one repeated across a vector.
bool isConstant(mlir::Value x);
/// The float in all the lanes of `x`, if it is such a constant.
std::optional<double> getUniformConstant(mlir::Value x);

/// x / 0 has all bits set, and INT_MIN / -1 is INT_MIN.
Expr divideIntegers(Expr x, Expr y, bool isSigned);
/// x % 0 is x, and INT_MIN % -1 is 0.
Expr remainderOfIntegers(Expr x, Expr y, bool isSigned);
/// Wraps around. A negative exponent gives 0 unless the base is 1 or -1.
Expr integerPower(Expr base, Expr exponent, bool isSigned);
Expr integerSign(Expr x, bool isSigned);

// An amount that is negative or not below the width shifts every bit out.
Expr shiftLeft(Expr x, Expr amount);
Expr shiftRightLogical(Expr x, Expr amount);
Expr shiftRightArithmetic(Expr x, Expr amount);

/// Whether StableHLO reads `element` as a signed integer. A boolean is not one.
bool isSignedInteger(mlir::Type element);

/// Converts between real element types. A float saturates as an integer, and NaN becomes 0.
Expr convert(Expr x, mlir::Type from, mlir::Type to);

/// `x * y + z`, rounded once in any float type.
Expr fusedMultiplyAdd(Expr x, Expr y, Expr z);
Expr floatSign(Expr x);
/// A signed integer that orders floats as IEEE 754's totalOrder does.
Expr totalOrderKey(Expr x);
Expr nextAfter(Expr x, Expr toward);
Expr reducePrecision(Expr x, int64_t exponentBits, int64_t mantissaBits);

/// `x / 2^shift` for unsigned x, with ties to even.
Expr shiftRightToNearestEven(Expr x, int64_t shift);

} // namespace tenon::scalar
