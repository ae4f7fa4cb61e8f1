// The ops of arith and math, on scalars and tensors alike.
#include "Phases/Import/Translate/Translator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;
using enum ComparisonDirection;

/// Ops that mean what one op of StableHLO or CHLO does.
constexpr std::pair<StringLiteral, StringLiteral> kRenamed[] = {
    {"arith.addf", "stablehlo.add"},
    {"arith.andi", "stablehlo.and"},
    {"arith.divf", "stablehlo.divide"},
    {"arith.maximumf", "stablehlo.maximum"},
    {"arith.minimumf", "stablehlo.minimum"},
    {"arith.mulf", "stablehlo.multiply"},
    {"arith.negf", "stablehlo.negate"},
    {"arith.ori", "stablehlo.or"},
    {"arith.remf", "stablehlo.remainder"},
    {"arith.select", "stablehlo.select"},
    {"arith.subf", "stablehlo.subtract"},
    {"arith.xori", "stablehlo.xor"},
    {"math.absf", "stablehlo.abs"},
    {"math.acos", "chlo.acos"},
    {"math.acosh", "chlo.acosh"},
    {"math.asin", "chlo.asin"},
    {"math.asinh", "chlo.asinh"},
    {"math.atan", "chlo.atan"},
    {"math.atan2", "stablehlo.atan2"},
    {"math.atanh", "chlo.atanh"},
    {"math.cbrt", "stablehlo.cbrt"},
    {"math.ceil", "stablehlo.ceil"},
    {"math.cos", "stablehlo.cosine"},
    {"math.cosh", "chlo.cosh"},
    {"math.ctlz", "stablehlo.count_leading_zeros"},
    {"math.ctpop", "stablehlo.popcnt"},
    {"math.erf", "chlo.erf"},
    {"math.erfc", "chlo.erfc"},
    {"math.exp", "stablehlo.exponential"},
    {"math.exp2", "stablehlo.exp2"},
    {"math.expm1", "stablehlo.exponential_minus_one"},
    {"math.floor", "stablehlo.floor"},
    {"math.fma", "stablehlo.fma"},
    {"math.log", "stablehlo.log"},
    {"math.log1p", "stablehlo.log_plus_one"},
    {"math.log2", "stablehlo.log2"},
    {"math.powf", "stablehlo.power"},
    {"math.round", "stablehlo.round_nearest_afz"},
    {"math.roundeven", "stablehlo.round_nearest_even"},
    {"math.rsqrt", "stablehlo.rsqrt"},
    {"math.sin", "stablehlo.sine"},
    {"math.sinh", "chlo.sinh"},
    {"math.sqrt", "stablehlo.sqrt"},
    {"math.tan", "stablehlo.tan"},
    {"math.tanh", "stablehlo.tanh"}};

/// In arith the op says whether an integer has a sign, and in StableHLO the type does.
enum class Sign : uint8_t { Signed, Unsigned };

struct IntegerOp {
  StringLiteral from, to;
  Sign sign = Sign::Signed;
};

constexpr IntegerOp kIntegerOps[] = {{"arith.addi", "stablehlo.add"},
                                     {"arith.divsi", "stablehlo.divide"},
                                     {"arith.divui", "stablehlo.divide", Sign::Unsigned},
                                     {"arith.maxsi", "stablehlo.maximum"},
                                     {"arith.maxui", "stablehlo.maximum", Sign::Unsigned},
                                     {"arith.minsi", "stablehlo.minimum"},
                                     {"arith.minui", "stablehlo.minimum", Sign::Unsigned},
                                     {"arith.muli", "stablehlo.multiply"},
                                     {"arith.remsi", "stablehlo.remainder"},
                                     {"arith.remui", "stablehlo.remainder", Sign::Unsigned},
                                     {"arith.shli", "stablehlo.shift_left"},
                                     {"arith.shrsi", "stablehlo.shift_right_arithmetic"},
                                     {"arith.shrui", "stablehlo.shift_right_logical"},
                                     {"arith.subi", "stablehlo.subtract"},
                                     {"math.absi", "stablehlo.abs"},
                                     {"math.ipowi", "stablehlo.power"}};

/// StableHLO's `i1` is no number, so a byte stands in for it.
static Type getNumberType(Type element, Sign sign) {
  if (!isa<IntegerType>(element))
    return element;
  return IntegerType::get(element.getContext(),
                          element.isInteger(1) ? 8 : element.getIntOrFloatBitWidth(),
                          sign == Sign::Signed ? IntegerType::Signless : IntegerType::Unsigned);
}

static Translator::Values readOperands(Translator &b, Sign sign) {
  return llvm::map_to_vector(b.op->getOperands(), [&](Value operand) {
    Value number = b.tensors.convert(operand, getNumberType(getElementType(operand), sign));
    bool isSignBit = getElementType(operand).isInteger(1) && sign == Sign::Signed;
    return isSignBit ? b.apply<NegOp>(number) : number;
  });
}

/// Converts to the result's elements. An integer keeps its low bits.
static Value finish(Translator &b, Value number) {
  Type element = b.getResultType().getElementType();
  if (element.isInteger(1))
    number = b.apply<AndOp>(number, b.splatLike(number, 1));
  return b.tensors.convert(number, element);
}

static Translation convertFrom(Sign sign) {
  return [sign](Translator &b) { return finish(b, readOperands(b, sign).front()); };
}

static Translation convertTo(Sign sign) {
  return [sign](Translator &b) {
    Type number = getNumberType(b.getResultType().getElementType(), sign);
    return finish(b, b.tensors.convert(b.getOperand(0), number));
  };
}

static Value truncateFloat(Translator &b) {
  std::optional<arith::RoundingMode> mode = cast<arith::TruncFOp>(b.op).getRoundingmode();
  if (mode && *mode != arith::RoundingMode::to_nearest_even)
    return b.fail("with the rounding mode " + stringifyEnum(*mode));
  return finish(b, b.getOperand(0));
}

static Translation divide(Sign sign, bool roundsUp) {
  return [=](Translator &b) {
    Translator::Values in = readOperands(b, sign);
    Value quotient = b.apply<DivOp>(in[0], in[1]), rest = b.apply<RemOp>(in[0], in[1]);
    Value isNegative = b.test(in[1], LT, 0);
    Value isBelow = b.test(rest, LT, 0), isAbove = b.test(rest, GT, 0);
    Value wasCut = roundsUp ? b.apply<SelectOp>(isNegative, isBelow, isAbove)
                            : b.apply<SelectOp>(isNegative, isAbove, isBelow);
    Value step = b.tensors.convert(wasCut, getElementType(quotient));
    return finish(b,
                  roundsUp ? b.apply<AddOp>(quotient, step) : b.apply<SubtractOp>(quotient, step));
  };
}

static Value compareIntegers(Translator &b) {
  // In the order of arith::CmpIPredicate.
  constexpr ComparisonDirection kDirections[] = {EQ, NE, LT, LE, GT, GE, LT, LE, GT, GE};
  arith::CmpIPredicate predicate = cast<arith::CmpIOp>(b.op).getPredicate();
  Translator::Values in =
      readOperands(b, predicate < arith::CmpIPredicate::ult ? Sign::Signed : Sign::Unsigned);
  return b.tensors.compare(kDirections[size_t(predicate)], in[0], in[1]);
}

static Value isNan(Translator &b, Value value) { return b.tensors.compare(NE, value, value); }

static Value compareFloats(Translator &b) {
  using enum arith::CmpFPredicate;
  Value x = b.getOperand(0), y = b.getOperand(1);
  auto is = [&](ComparisonDirection direction) { return b.tensors.compare(direction, x, y); };
  arith::CmpFPredicate predicate = cast<arith::CmpFOp>(b.op).getPredicate();
  // Each predicate from UEQ on is the negation of one that is false for a NaN.
  auto finishTest = [&](Value holds) { return predicate < UEQ ? holds : b.apply<NotOp>(holds); };
  auto either = [&](ComparisonDirection other) {
    Value less = is(LT);
    return finishTest(b.apply<OrOp>(less, is(other)));
  };
  switch (predicate) {
  case OEQ:
  case UNE:
    return finishTest(is(EQ));
  case OGT:
  case ULE:
    return finishTest(is(GT));
  case OGE:
  case ULT:
    return finishTest(is(GE));
  case OLT:
  case UGE:
    return finishTest(is(LT));
  case OLE:
  case UGT:
    return finishTest(is(LE));
  case ONE:
  case UEQ:
    return either(GT);
  case ORD:
  case UNO:
    return either(GE);
  default:
    return b.splatLike(is(EQ), predicate == AlwaysTrue);
  }
}

template <typename Op>
static Value chooseNumber(Translator &b) {
  Value x = b.getOperand(0), y = b.getOperand(1);
  Value chosen = b.apply<SelectOp>(isNan(b, y), x, b.apply<Op>(x, y));
  return b.apply<SelectOp>(isNan(b, x), y, chosen);
}

static Value roundTowardZero(Translator &b) {
  Value x = b.getOperand(0), up = b.apply<CeilOp>(x), down = b.apply<FloorOp>(x);
  return b.apply<SelectOp>(b.test(x, LT, 0), up, down);
}

static Value isFinite(Translator &b) {
  return b.tensors.applyAs<IsFiniteOp>(b.builder.getI1Type(), b.getOperand(0));
}

static Value bitcast(Translator &b) {
  return b.tensors.bitcast(b.getOperand(0), b.getResultType().getElementType());
}

/// What a conversion between dialects leaves where they name one number's type differently.
static Value reinterpret(Translator &b) {
  if (b.op->getNumOperands() != 1 || b.op->getNumResults() != 1)
    return b.fail("on several values");
  Type from = getElementType(b.getOperand(0)), to = b.getResultType().getElementType();
  if (from == to)
    return b.getOperand(0);
  if (from.isInteger() && to.isInteger(from.getIntOrFloatBitWidth()))
    return bitcast(b);
  bool isSize = (from.isSignlessInteger(32) && to.isSignlessInteger(64)) ||
                (from.isSignlessInteger(64) && to.isSignlessInteger(32));
  return isSize ? finish(b, b.getOperand(0)) : b.fail("between these types");
}

Value translateConstant(Translator &b) {
  Attribute value = b.op->getAttr("value");
  RankedTensorType type = b.getResultType();
  if (auto integer = dyn_cast<IntegerAttr>(value))
    value = IntegerAttr::get(type.getElementType(), integer.getValue());
  else if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    value = DenseResourceElementsAttr::get(type, resource.getRawHandle());
  else if (auto dense = dyn_cast<DenseIntElementsAttr>(value))
    value = dense.bitcast(type.getElementType());
  else if (!isa<FloatAttr, DenseIntOrFPElementsAttr>(value))
    return b.fail("with this kind of value; expected a number, dense or dense_resource");
  return b.create<stablehlo::ConstantOp>(value);
}

void addElementOps(Translations &table) {
  for (auto [from, to] : kRenamed)
    table[from] = [to](Translator &b) { return b.apply(to, b.op->getOperands()); };
  for (IntegerOp op : kIntegerOps)
    table[op.from] = [op](Translator &b) {
      return finish(b, b.apply(op.to, readOperands(b, op.sign)));
    };
  for (StringRef name :
       {"arith.extf", "arith.extsi", "arith.index_cast", "arith.sitofp", "arith.trunci"})
    table[name] = convertFrom(Sign::Signed);
  for (StringRef name : {"arith.extui", "arith.index_castui", "arith.uitofp"})
    table[name] = convertFrom(Sign::Unsigned);
  table["arith.fptosi"] = convertTo(Sign::Signed);
  table["arith.fptoui"] = convertTo(Sign::Unsigned);
  table["arith.truncf"] = truncateFloat;
  table["arith.bitcast"] = table["tensor.bitcast"] = bitcast;
  table["builtin.unrealized_conversion_cast"] = reinterpret;
  table["arith.constant"] = translateConstant;
  table["arith.ceildivsi"] = divide(Sign::Signed, /*roundsUp=*/true);
  table["arith.ceildivui"] = divide(Sign::Unsigned, /*roundsUp=*/true);
  table["arith.floordivsi"] = table["shape.div"] = divide(Sign::Signed, /*roundsUp=*/false);
  table["arith.cmpi"] = compareIntegers;
  table["arith.cmpf"] = compareFloats;
  table["arith.maxnumf"] = chooseNumber<MaxOp>;
  table["arith.minnumf"] = chooseNumber<MinOp>;
  table["math.trunc"] = roundTowardZero;
  table["math.isfinite"] = isFinite;
  table["math.isnan"] = [](Translator &b) { return isNan(b, b.getOperand(0)); };
  table["math.isinf"] = [](Translator &b) {
    Value finite = isFinite(b);
    return b.apply<NotOp>(b.apply<OrOp>(finite, isNan(b, b.getOperand(0))));
  };
}

} // namespace tenon
