// Formulas that read as formulas: each operator appends arith or math ops to a builder.
#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

#include <concepts>
#include <limits>

namespace tenon::scalar {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// A scalar or vector of integers or floats. Nothing is folded or reassociated, and a C++ number
/// beside an `Expr` becomes a constant of its type.
class Expr {
public:
  Expr(mlir::ImplicitLocOpBuilder &builder, mlir::Value value) : b(&builder), v(value) {}

  operator mlir::Value() const { return v; }
  mlir::Value value() const { return v; }
  mlir::ImplicitLocOpBuilder &builder() const { return *b; }

  mlir::Type elementType() const { return mlir::getElementTypeOrSelf(v); }
  bool isFloat() const { return mlir::isa<mlir::FloatType>(elementType()); }
  bool isF64() const { return elementType().isF64(); }
  int64_t width() const { return elementType().getIntOrFloatBitWidth(); }
  const llvm::fltSemantics &semantics() const;
  /// The stored bits of the significand: 23 for f32.
  int64_t mantissaBits() const;
  /// The type with this shape and another element.
  mlir::Type shaped(mlir::Type element) const;

  /// A constant of this type.
  Expr constant(double number) const;
  Expr constant(std::integral auto number) const { return integerConstant(number); }
  Expr constant(const llvm::APInt &number) const;
  /// A constant of this shape.
  Expr splat(mlir::TypedAttr element) const;

  template <typename Op, typename... Rest>
  Expr apply(Rest... rest) const {
    return {*b, Op::create(*b, v, mlir::Value(rest)...)};
  }
  template <typename CastOp>
  Expr cast(mlir::Type element) const {
    return element == elementType() ? *this : Expr(*b, CastOp::create(*b, shaped(element), v));
  }
  /// Converts between float types, rounding once.
  Expr toFloat(mlir::Type element) const;
  /// Truncates or extends an integer.
  Expr toInteger(int64_t bitCount, bool isSigned = false) const;
  /// A float's encoding, and back.
  Expr bits() const { return cast<mlir::arith::BitcastOp>(b->getIntegerType(width())); }
  Expr bitsAs(mlir::Type element) const { return cast<mlir::arith::BitcastOp>(element); }

private:
  Expr integerConstant(int64_t number) const;

  mlir::ImplicitLocOpBuilder *b;
  mlir::Value v;
};

template <typename T>
concept Operand = std::same_as<T, Expr> || std::is_arithmetic_v<T>;
template <typename L, typename R>
concept Operands = Operand<L> && Operand<R> && (std::same_as<L, Expr> || std::same_as<R, Expr>);

/// `operand` as an `Expr` of the type of `like`.
template <Operand T>
Expr lift(T operand, Expr like) {
  if constexpr (std::same_as<T, Expr>)
    return operand;
  else
    return like.constant(operand);
}

template <typename L, typename R>
std::pair<Expr, Expr> liftBoth(L lhs, R rhs) {
  if constexpr (std::same_as<L, Expr>)
    return {lhs, lift(rhs, lhs)};
  else
    return {rhs.constant(lhs), rhs};
}

Expr compare(mlir::arith::CmpIPredicate predicate, Expr lhs, Expr rhs);
Expr compare(mlir::arith::CmpFPredicate predicate, Expr lhs, Expr rhs);

#define TENON_ARITHMETIC(symbol, FloatOp, IntegerOp)                                               \
  template <typename L, typename R>                                                                \
    requires Operands<L, R>                                                                        \
  Expr operator symbol(L lhs, R rhs) {                                                             \
    auto [x, y] = liftBoth(lhs, rhs);                                                              \
    return x.isFloat() ? x.template apply<mlir::arith::FloatOp>(y)                                 \
                       : x.template apply<mlir::arith::IntegerOp>(y);                              \
  }
#define TENON_BITWISE(symbol, Op)                                                                  \
  template <Operand R>                                                                             \
  Expr operator symbol(Expr lhs, R rhs) {                                                          \
    return lhs.apply<mlir::arith::Op>(lift(rhs, lhs));                                             \
  }
#define TENON_COMPARISON(symbol, floatPredicate, integerPredicate)                                 \
  template <Operand R>                                                                             \
  Expr operator symbol(Expr lhs, R rhs) {                                                          \
    return lhs.isFloat()                                                                           \
               ? compare(mlir::arith::CmpFPredicate::floatPredicate, lhs, lift(rhs, lhs))          \
               : compare(mlir::arith::CmpIPredicate::integerPredicate, lhs, lift(rhs, lhs));       \
  }

// As in C++ on signed integers and floats, except that >> shifts in zeros.
TENON_ARITHMETIC(+, AddFOp, AddIOp)
TENON_ARITHMETIC(-, SubFOp, SubIOp)
TENON_ARITHMETIC(*, MulFOp, MulIOp)
TENON_ARITHMETIC(/, DivFOp, DivSIOp)
TENON_BITWISE(&, AndIOp)
TENON_BITWISE(|, OrIOp)
TENON_BITWISE(^, XOrIOp)
TENON_BITWISE(<<, ShLIOp)
TENON_BITWISE(>>, ShRUIOp)
TENON_COMPARISON(==, OEQ, eq)
TENON_COMPARISON(!=, UNE, ne)
TENON_COMPARISON(<, OLT, slt)
TENON_COMPARISON(<=, OLE, sle)
TENON_COMPARISON(>, OGT, sgt)
TENON_COMPARISON(>=, OGE, sge)

#undef TENON_ARITHMETIC
#undef TENON_BITWISE
#undef TENON_COMPARISON

inline Expr operator-(Expr x) { return x.isFloat() ? x.apply<mlir::arith::NegFOp>() : 0 - x; }
inline Expr operator~(Expr x) { return x ^ -1; }

template <typename L, typename R>
  requires Operands<L, R>
Expr select(Expr condition, L ifTrue, R ifFalse) {
  auto [x, y] = liftBoth(ifTrue, ifFalse);
  return condition.apply<mlir::arith::SelectOp>(x, y);
}

/// `x * y + z`, rounded once.
template <Operand Y, Operand Z>
Expr fma(Expr x, Y y, Z z) {
  Expr factor = lift(y, x);
  return x.apply<mlir::math::FmaOp>(factor, lift(z, x));
}

template <typename L>
Expr copySign(L magnitude, Expr sign) {
  return lift(magnitude, sign).template apply<mlir::math::CopySignOp>(sign);
}

inline Expr abs(Expr x) { return x.apply<mlir::math::AbsFOp>(); }
inline Expr floor(Expr x) { return x.apply<mlir::math::FloorOp>(); }
inline Expr roundEven(Expr x) { return x.apply<mlir::math::RoundEvenOp>(); }
inline Expr sqrt(Expr x) { return x.apply<mlir::math::SqrtOp>(); }
inline Expr exp(Expr x) { return x.apply<mlir::math::ExpOp>(); }
inline Expr log(Expr x) { return x.apply<mlir::math::LogOp>(); }
inline Expr log1p(Expr x) { return x.apply<mlir::math::Log1pOp>(); }
inline Expr sin(Expr x) { return x.apply<mlir::math::SinOp>(); }
inline Expr cos(Expr x) { return x.apply<mlir::math::CosOp>(); }
inline Expr atan2(Expr y, Expr x) { return y.apply<mlir::math::Atan2Op>(x); }
inline Expr pow(Expr x, Expr y) { return x.apply<mlir::math::PowFOp>(y); }
inline Expr isNaN(Expr x) { return compare(mlir::arith::CmpFPredicate::UNO, x, x); }
inline Expr isInfinite(Expr x) { return abs(x) == kInfinity; }
inline Expr isInteger(Expr x) { return floor(x) == x; }

/// Bounds that keep a NaN, and are one instruction on x86.
Expr atMost(Expr x, double bound);
Expr atLeast(Expr x, double bound);

/// `c[0] + c[1] x + c[2] x^2 + ...`
Expr polynomial(Expr x, llvm::ArrayRef<double> c);

/// One approximation at two precisions.
struct Coefficients {
  llvm::ArrayRef<double> f32, f64;
};
inline Expr polynomial(Expr x, const Coefficients &c) {
  return polynomial(x, x.isF64() ? c.f64 : c.f32);
}

/// A number held as the unevaluated sum of a float and a much smaller correction.
struct Compensated {
  Expr high, low;
};
Compensated exactSum(Expr x, Expr y);
Compensated exactProduct(Expr x, Expr y);

/// Whether `type` is, or is a vector of, a float narrower than f32.
bool isNarrowFloat(mlir::Type type);

/// `x` as f32 if it is a narrower float, and otherwise itself.
Expr widenNarrow(Expr x);

} // namespace tenon::scalar
