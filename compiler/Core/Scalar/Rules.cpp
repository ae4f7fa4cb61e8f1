#include "Core/Scalar/Rules.h"

#include "Core/Scalar/ElementOps.h"
#include "Core/Scalar/Exact.h"
#include "Core/Scalar/Lanes.h"
#include "Core/Scalar/Special.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;

namespace tenon::scalar {
namespace {

using arith::CmpFPredicate;
using arith::CmpIPredicate;
using stablehlo::ComparisonDirection;

bool isSigned(const Element &e) { return isSignedInteger(e.operandType()); }

// Ways to make an emitter.

template <typename Op>
Value unary(const Element &e) {
  return Op::create(e.b, e.operands[0]);
}

template <typename Op>
Value binary(const Element &e) {
  return Op::create(e.b, e.operands[0], e.operands[1]);
}

/// The `complex` dialect takes only scalars, so vectors get at once what its op would expand to.
template <typename Op>
Value complexOp(const Element &e) {
  if (isComplexVector(e.operands[0].getType()))
    return expandComplexOp(Op::getOperationName(), llvm::map_to_vector<2>(e.operands, [&](Value z) {
                             return Complex::unpack(e.b, z);
                           }));
  if constexpr (Op::template hasTrait<OpTrait::OneOperand>())
    return unary<Op>(e);
  else
    return binary<Op>(e);
}

template <Emitter Signed, Emitter Unsigned>
Value bySign(const Element &e) {
  return isSigned(e) ? Signed(e) : Unsigned(e);
}

template <Expr (*F)(Expr, Expr)>
Value of(const Element &e) {
  return F(e[0], e[1]);
}

template <Expr (*F)(Expr, Expr, bool)>
Value of(const Element &e) {
  return F(e[0], e[1], isSigned(e));
}

/// Computes in f32 at least, so that a narrow float is rounded once.
template <Expr (*F)(Expr)>
Value inF32(const Element &e) {
  return F(widenNarrow(e[0])).toFloat(e.resultType());
}

template <Expr (*F)(Expr)>
Value inF64(const Element &e) {
  return F(e[0].toFloat(e.b.getF64Type())).toFloat(e.resultType());
}

template <Expr (*F)(Expr, Expr)>
Value inF64(const Element &e) {
  Expr first = e[0].toFloat(e.b.getF64Type());
  return F(first, e[1].toFloat(e.b.getF64Type())).toFloat(e.resultType());
}

template <Complex (*F)(Complex)>
Value onParts(const Element &e) {
  Complex z = e.complex(0);
  return F(z.toFloat(e.b.getF64Type())).toFloat(z.re.elementType()).pack();
}

// Order.

struct Predicates {
  CmpIPredicate ofSigned, ofUnsigned;
  CmpFPredicate ofFloats;
};

Predicates getPredicates(ComparisonDirection direction) {
  switch (direction) {
  case ComparisonDirection::EQ:
    return {CmpIPredicate::eq, CmpIPredicate::eq, CmpFPredicate::OEQ};
  case ComparisonDirection::NE:
    return {CmpIPredicate::ne, CmpIPredicate::ne, CmpFPredicate::UNE};
  case ComparisonDirection::GE:
    return {CmpIPredicate::sge, CmpIPredicate::uge, CmpFPredicate::OGE};
  case ComparisonDirection::GT:
    return {CmpIPredicate::sgt, CmpIPredicate::ugt, CmpFPredicate::OGT};
  case ComparisonDirection::LE:
    return {CmpIPredicate::sle, CmpIPredicate::ule, CmpFPredicate::OLE};
  case ComparisonDirection::LT:
    return {CmpIPredicate::slt, CmpIPredicate::ult, CmpFPredicate::OLT};
  }
  llvm_unreachable("unknown comparison direction");
}

ComparisonDirection getDirection(const Element &e) {
  return cast<stablehlo::CompareOp>(e.op).getComparisonDirection();
}

Expr compareLexically(CmpFPredicate predicate, Complex z, Complex w) {
  Expr byIm = compare(predicate, z.im, w.im);
  Expr byRe = compare(predicate, z.re, w.re);
  return select(z.re == w.re, byIm, byRe);
}

Value compareIntegers(const Element &e) {
  Predicates predicates = getPredicates(getDirection(e));
  return compare(isSigned(e) ? predicates.ofSigned : predicates.ofUnsigned, e[0], e[1]);
}

Value compareFloats(const Element &e) {
  Predicates predicates = getPredicates(getDirection(e));
  if (cast<stablehlo::CompareOp>(e.op).getCompareType() != stablehlo::ComparisonType::TOTALORDER)
    return compare(predicates.ofFloats, e[0], e[1]);
  Expr lhs = totalOrderKey(e[0]);
  return compare(predicates.ofSigned, lhs, totalOrderKey(e[1]));
}

Value compareComplex(const Element &e) {
  ComparisonDirection direction = getDirection(e);
  if (direction == ComparisonDirection::EQ)
    return complexOp<complex::EqualOp>(e);
  if (direction == ComparisonDirection::NE)
    return complexOp<complex::NotEqualOp>(e);
  Complex lhs = e.complex(0);
  return compareLexically(getPredicates(direction).ofFloats, lhs, e.complex(1));
}

/// The operand that wins the comparison, or else one that holds a NaN.
template <CmpFPredicate Wins>
Value extremeComplex(const Element &e) {
  Complex lhs = e.complex(0), rhs = e.complex(1);
  auto hasNaN = [](Complex z) { return compare(CmpFPredicate::UNO, z.re, z.im); };
  Expr wins = compareLexically(Wins, lhs, rhs);
  wins = wins & ~hasNaN(rhs);
  return selectLanes(e.b, wins | hasNaN(lhs), e[0], e[1]);
}

constexpr Emitter kMaxInteger = bySign<binary<arith::MaxSIOp>, binary<arith::MaxUIOp>>;
constexpr Emitter kMinInteger = bySign<binary<arith::MinSIOp>, binary<arith::MinUIOp>>;
constexpr Emitter kMaxFloat = binary<arith::MaximumFOp>;
constexpr Emitter kMinFloat = binary<arith::MinimumFOp>;
constexpr Emitter kMaxComplex = extremeComplex<CmpFPredicate::OGT>;
constexpr Emitter kMinComplex = extremeComplex<CmpFPredicate::OLT>;

template <Emitter Max, Emitter Min>
Value clamp(const Element &e) {
  Value raised = Max({e.b, e.op, {e.operands[1], e.operands[0]}});
  return Min({e.b, e.op, {raised, e.operands[2]}});
}

// Emitters that serve one op.

Value identity(const Element &e) { return e[0]; }
Value zero(const Element &e) { return e[0].constant(0); }
Value choose(const Element &e) { return selectLanes(e.b, e[0], e[1], e[2]); }
Value complement(const Element &e) { return ~e[0]; }
Value negateInteger(const Element &e) { return -e[0]; }
Value signOfInteger(const Element &e) { return integerSign(e[0], isSigned(e)); }
Value squareReal(const Element &e) { return e[0] * e[0]; }
Value squareComplex(const Element &e) { return square(e.complex(0)).pack(); }
Value makeComplex(const Element &e) { return Complex{e[0], e[1]}.pack(); }
Value isFinite(const Element &e) { return abs(widenNarrow(e[0])) < kInfinity; }
Value isInf(const Element &e) { return isInfinite(widenNarrow(e[0])); }
Value isPosInf(const Element &e) { return widenNarrow(e[0]) == kInfinity; }
Value isNegInf(const Element &e) { return widenNarrow(e[0]) == -kInfinity; }

Value multiplyAdd(const Element &e) { return fusedMultiplyAdd(e[0], e[1], e[2]); }
Value addIntegers(const Element &e) { return e[0].width() == 1 ? e[0] | e[1] : e[0] + e[1]; }
Value multiplyIntegers(const Element &e) { return e[0].width() == 1 ? e[0] & e[1] : e[0] * e[1]; }

template <typename Op>
Value highProduct(const Element &e) {
  return Op::create(e.b, e.operands[0], e.operands[1]).getHigh();
}

Value bitcast(const Element &e) {
  return isa<ComplexType>(e.resultType()) ? e[0] : e[0].bitsAs(getScalarType(e.resultType()));
}

Value convertReal(const Element &e) {
  auto to = dyn_cast<ComplexType>(e.resultType());
  if (!to)
    return convert(e[0], e.operandType(), e.resultType());
  Expr re = convert(e[0], e.operandType(), to.getElementType());
  return Complex{re, re.constant(0)}.pack();
}

Value convertComplex(const Element &e) {
  if (auto to = dyn_cast<ComplexType>(e.resultType()))
    return e.complex(0).toFloat(to.getElementType()).pack();
  Expr re(e.b, complexOp<complex::ReOp>(e));
  return convert(re, re.elementType(), e.resultType());
}

Value reduceFloatPrecision(const Element &e) {
  auto op = cast<stablehlo::ReducePrecisionOp>(e.op);
  return reducePrecision(e[0], op.getExponentBits(), op.getMantissaBits());
}

/// e^-|x| cannot overflow, so results near zero keep their precision.
Expr logisticOfFloat(Expr x) {
  Expr small = exp(-abs(x));
  Expr numerator = select(x < 0, small, 1);
  return numerator / (small + 1);
}

template <typename Op>
Rule rule(int64_t cost, Emitter integer, Emitter real, Emitter complex) {
  return {Op::getOperationName(), cost, integer, real, complex};
}

template <typename Op>
Rule integerRule(int64_t cost, Emitter integer) {
  return rule<Op>(cost, integer, nullptr, nullptr);
}

template <typename Op>
Rule floatRule(int64_t cost, Emitter real, Emitter complex = nullptr) {
  return rule<Op>(cost, nullptr, real, complex);
}

} // namespace

ArrayRef<Rule> getRules() {
  namespace hlo = stablehlo;
  static const Rule rules[] = {
      rule<hlo::AbsOp>(1, bySign<unary<math::AbsIOp>, identity>, unary<math::AbsFOp>,
                       complexOp<complex::AbsOp>),
      rule<hlo::AddOp>(1, addIntegers, binary<arith::AddFOp>, complexOp<complex::AddOp>),
      rule<hlo::BitcastConvertOp>(0, bitcast, bitcast, bitcast),
      rule<hlo::ClampOp>(4, clamp<kMaxInteger, kMinInteger>, clamp<kMaxFloat, kMinFloat>,
                         clamp<kMaxComplex, kMinComplex>),
      rule<hlo::CompareOp>(1, compareIntegers, compareFloats, compareComplex),
      rule<hlo::ConvertOp>(2, convertReal, convertReal, convertComplex),
      rule<hlo::DivOp>(6, of<divideIntegers>, binary<arith::DivFOp>, complexOp<complex::DivOp>),
      rule<hlo::MaxOp>(2, kMaxInteger, kMaxFloat, kMaxComplex),
      rule<hlo::MinOp>(2, kMinInteger, kMinFloat, kMinComplex),
      rule<hlo::MulOp>(1, multiplyIntegers, binary<arith::MulFOp>, complexOp<complex::MulOp>),
      rule<hlo::NegOp>(1, negateInteger, unary<arith::NegFOp>, complexOp<complex::NegOp>),
      rule<hlo::PowOp>(80, of<integerPower>, binary<math::PowFOp>, complexOp<complex::PowOp>),
      rule<hlo::RemOp>(20, of<remainderOfIntegers>, binary<arith::RemFOp>, nullptr),
      rule<hlo::SelectOp>(1, choose, choose, choose),
      rule<hlo::SignOp>(3, signOfInteger, inF32<floatSign>, complexOp<complex::SignOp>),
      rule<hlo::SubtractOp>(1, binary<arith::SubIOp>, binary<arith::SubFOp>,
                            complexOp<complex::SubOp>),

      integerRule<hlo::AndOp>(1, binary<arith::AndIOp>),
      integerRule<hlo::ClzOp>(6, unary<math::CountLeadingZerosOp>),
      integerRule<hlo::NotOp>(1, complement),
      integerRule<hlo::OrOp>(1, binary<arith::OrIOp>),
      integerRule<hlo::PopulationCountOp>(6, unary<math::CtPopOp>),
      integerRule<hlo::ShiftLeftOp>(1, of<shiftLeft>),
      integerRule<hlo::ShiftRightArithmeticOp>(1, of<shiftRightArithmetic>),
      integerRule<hlo::ShiftRightLogicalOp>(1, of<shiftRightLogical>),
      integerRule<hlo::XorOp>(1, binary<arith::XOrIOp>),

      floatRule<hlo::Atan2Op>(50, binary<math::Atan2Op>, complexOp<complex::Atan2Op>),
      floatRule<hlo::CbrtOp>(35, unary<math::CbrtOp>, onParts<cbrt>),
      floatRule<hlo::CeilOp>(1, unary<math::CeilOp>),
      floatRule<hlo::ComplexOp>(0, makeComplex),
      floatRule<hlo::CosineOp>(25, unary<math::CosOp>, complexOp<complex::CosOp>),
      floatRule<hlo::ExpOp>(18, unary<math::ExpOp>, complexOp<complex::ExpOp>),
      floatRule<hlo::Exp2Op>(18, unary<math::Exp2Op>, onParts<exp2>),
      floatRule<hlo::Expm1Op>(20, unary<math::ExpM1Op>, complexOp<complex::Expm1Op>),
      floatRule<hlo::FloorOp>(1, unary<math::FloorOp>),
      floatRule<hlo::FmaOp>(1, multiplyAdd),
      floatRule<hlo::ImagOp>(0, zero, complexOp<complex::ImOp>),
      floatRule<hlo::IsFiniteOp>(2, isFinite),
      floatRule<hlo::LogOp>(30, unary<math::LogOp>, complexOp<complex::LogOp>),
      floatRule<hlo::Log1pOp>(30, unary<math::Log1pOp>, complexOp<complex::Log1pOp>),
      floatRule<hlo::Log2Op>(30, unary<math::Log2Op>, onParts<log2>),
      floatRule<hlo::LogisticOp>(28, inF32<logisticOfFloat>, onParts<logistic>),
      floatRule<hlo::RealOp>(0, identity, complexOp<complex::ReOp>),
      floatRule<hlo::ReducePrecisionOp>(10, reduceFloatPrecision),
      floatRule<hlo::RoundOp>(4, unary<math::RoundOp>),
      floatRule<hlo::RoundNearestEvenOp>(1, unary<math::RoundEvenOp>),
      floatRule<hlo::RsqrtOp>(12, unary<math::RsqrtOp>, complexOp<complex::RsqrtOp>),
      floatRule<hlo::SineOp>(25, unary<math::SinOp>, complexOp<complex::SinOp>),
      floatRule<hlo::SqrtOp>(6, unary<math::SqrtOp>, complexOp<complex::SqrtOp>),
      floatRule<hlo::TanOp>(45, unary<math::TanOp>, complexOp<complex::TanOp>),
      floatRule<hlo::TanhOp>(25, unary<math::TanhOp>, complexOp<complex::TanhOp>),

      rule<chlo::SquareOp>(1, squareReal, squareReal, squareComplex),
      integerRule<chlo::MulhiOp>(
          4, bySign<highProduct<arith::MulSIExtendedOp>, highProduct<arith::MulUIExtendedOp>>),
      floatRule<chlo::AcosOp>(55, unary<math::AcosOp>, onParts<acos>),
      floatRule<chlo::AcoshOp>(45, unary<math::AcoshOp>, onParts<acosh>),
      floatRule<chlo::AsinOp>(55, unary<math::AsinOp>, onParts<asin>),
      floatRule<chlo::AsinhOp>(50, unary<math::AsinhOp>, onParts<asinh>),
      floatRule<chlo::AtanOp>(45, unary<math::AtanOp>, onParts<atan>),
      floatRule<chlo::AtanhOp>(40, unary<math::AtanhOp>, onParts<atanh>),
      floatRule<chlo::BesselI1eOp>(200, inF64<besselI1e>),
      floatRule<chlo::ConjOp>(1, identity, complexOp<complex::ConjOp>),
      floatRule<chlo::CoshOp>(28, unary<math::CoshOp>, onParts<cosh>),
      floatRule<chlo::DigammaOp>(300, inF64<digamma>),
      floatRule<chlo::ErfOp>(26, unary<math::ErfOp>),
      floatRule<chlo::ErfcOp>(45, unary<math::ErfcOp>),
      floatRule<chlo::ErfInvOp>(60, inF32<erfInv>),
      floatRule<chlo::IsInfOp>(2, isInf),
      floatRule<chlo::IsNegInfOp>(1, isNegInf),
      floatRule<chlo::IsPosInfOp>(1, isPosInf),
      floatRule<chlo::LgammaOp>(350, inF64<logGamma>),
      floatRule<chlo::NextAfterOp>(15, of<nextAfter>),
      floatRule<chlo::PolygammaOp>(8000, inF64<polygamma>),
      floatRule<chlo::SinhOp>(30, unary<math::SinhOp>, onParts<sinh>),
      floatRule<chlo::TanOp>(45, unary<math::TanOp>, complexOp<complex::TanOp>),
      floatRule<chlo::ZetaOp>(8000, inF64<zeta>),
  };
  return rules;
}

} // namespace tenon::scalar
