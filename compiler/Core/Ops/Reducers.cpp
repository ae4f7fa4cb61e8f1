#include "Core/Ops/Reducers.h"

#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

static Attribute getIntegerIdentity(Operation *op, IntegerType type) {
  unsigned bits = type.getWidth();
  bool isSigned = !type.isUnsigned() && bits > 1;
  APInt zero(bits, 0), ones = APInt::getAllOnes(bits);
  if (isa<AddOp, OrOp, XorOp>(op))
    return IntegerAttr::get(type, zero);
  if (isa<MulOp, AndOp>(op))
    return IntegerAttr::get(type, isa<MulOp>(op) ? APInt(bits, 1) : ones);
  if (isa<MaxOp>(op))
    return IntegerAttr::get(type, isSigned ? APInt::getSignedMinValue(bits) : zero);
  if (isa<MinOp>(op))
    return IntegerAttr::get(type, isSigned ? APInt::getSignedMaxValue(bits) : ones);
  return {};
}

static Attribute getFloatIdentity(Operation *op, FloatType type) {
  // The narrower formats lack infinities or a negative zero.
  if (type.getWidth() < 16)
    return {};
  if (isa<AddOp, MulOp>(op))
    return FloatAttr::get(type, isa<AddOp>(op) ? -0.0 : 1.0);
  if (isa<MaxOp, MinOp>(op))
    return FloatAttr::get(type, APFloat::getInf(type.getFloatSemantics(), isa<MaxOp>(op)));
  return {};
}

static bool commutes(Operation *op) {
  return isa_and_present<AddOp, MulOp, MaxOp, MinOp, AndOp, OrOp, XorOp>(op);
}

Reducer::Reducer(Region &body) : body(body) {
  Operation *op = body.front().back().getOperand(0).getDefiningOp();
  if (body.getNumArguments() != 2 || !op)
    return;
  if (llvm::equal(op->getOperands(), body.getArguments()) ||
      (commutes(op) && llvm::equal(llvm::reverse(op->getOperands()), body.getArguments())))
    combiner = op;
}

bool Reducer::isCommutative() const { return commutes(combiner); }

Attribute Reducer::getIdentity() const {
  return isCommutative() ? tenon::getIdentity(combiner) : nullptr;
}

bool Reducer::isLogSum() const {
  if (body.getNumArguments() != 2)
    return false;
  auto a = matchers::m_Val(body.getArgument(0)), b = matchers::m_Val(body.getArgument(1));
  auto gap = m_Op<SubtractOp>(a, b);
  auto lesser = m_Op<Log1pOp>(m_Op<ExpOp>(m_Op<NegOp>(m_Op<AbsOp>(gap))));
  auto select = body.front().back().getOperand(0).getDefiningOp<SelectOp>();
  return select &&
         matchPattern(select.getResult(),
                      m_Op<SelectOp>(m_Op<CompareOp>(gap, gap), m_Op<AddOp>(a, b),
                                     m_Op<AddOp>(m_Op<MaxOp>(a, b), lesser))) &&
         select.getPred().getDefiningOp<CompareOp>().getComparisonDirection() ==
             ComparisonDirection::NE;
}

Type Reducer::getBlockedType() const {
  Type element = getElementTypeOrSelf(body.getArgument(0));
  return isa_and_present<AddOp>(combiner) && !element.isInteger() ? element : nullptr;
}

Type Reducer::getSumType(Type element, double terms) const {
  bool rounds = false;
  for (Operation &op : body.front().without_terminator()) {
    bool gives = llvm::any_of(op.getResultTypes(),
                              [&](Type type) { return getElementTypeOrSelf(type) == element; });
    // These speak of the format itself.
    if (isa<BitcastConvertOp, ReducePrecisionOp, chlo::NextAfterOp>(op) ||
        (gives && isa<ConvertOp>(op)) || isa<ComplexOp, RealOp, ImagOp>(op))
      return element;
    rounds |=
        gives && !isa<stablehlo::ConstantOp, SelectOp, MaxOp, MinOp, ClampOp, AbsOp, NegOp>(op);
  }
  if (!rounds || !isa<FloatType>(element))
    return element;
  // What cannot be blocked gets more bits instead. A region with several totals may keep its own
  // rounding errors in one of them.
  bool drifts = terms > kMaxChain && !getBlockedType() && body.getNumArguments() == 2;
  return drifts && element.isF32() ? Float64Type::get(body.getContext())
                                   : tenon::getSumType(element);
}

Attribute tenon::getIdentity(Operation *op) {
  Type element = getElementTypeOrSelf(op->getResult(0));
  if (auto integer = dyn_cast<IntegerType>(element))
    return getIntegerIdentity(op, integer);
  if (auto real = dyn_cast<FloatType>(element))
    return getFloatIdentity(op, real);
  if (!isa<AddOp>(op))
    return {};
  Attribute zero = FloatAttr::get(cast<ComplexType>(element).getElementType(), -0.0);
  return ArrayAttr::get(op->getContext(), {zero, zero});
}

Type tenon::getSumType(Type element) {
  bool isNarrow = isa<FloatType>(element) && element.getIntOrFloatBitWidth() < 32;
  return isNarrow ? Float32Type::get(element.getContext()) : element;
}

Type tenon::getSumType(Operation *product) {
  Type factor = getElementTypeOrSelf(product->getOperand(0));
  Type sum = getElementTypeOrSelf(product->getResult(0));
  if (isa<FloatType>(sum))
    return factor.isF64() ? factor : getSumType(sum);
  // Integer sums wrap, so wider ones have the same low bits.
  bool isShort = factor.isInteger() && sum.isInteger() && !sum.isInteger(1) &&
                 sum.getIntOrFloatBitWidth() < 32;
  return isShort ? IntegerType::get(sum.getContext(), 32) : sum;
}

/// Whether an element takes in more updates, on average, than one running sum in f32 should.
static bool isCrowded(ScatterOp op) {
  constexpr double kManyUpdates = 256, kRunTimeUpdates = 1 << 20;
  auto target = cast<ShapedType>(op.getResult(0).getType());
  auto updates = cast<ShapedType>(op.getUpdates().front().getType());
  double count = updates.hasStaticShape() ? double(updates.getNumElements()) : kRunTimeUpdates;
  return target.hasStaticShape() && count > kManyUpdates * double(target.getNumElements());
}

Type tenon::getWiderSumType(ScatterOp op, Type element) {
  auto indices = cast<ShapedType>(op.getScatterIndices().getType());
  size_t components = op.getScatterDimensionNumbers().getScatterDimsToOperandDims().size();
  bool isOneWindow =
      components != 0 && indices.hasStaticShape() && indices.getNumElements() == components;
  Region &body = op.getUpdateComputation();
  // A region that passes over the total or the update accumulates nothing.
  if (op.getUniqueIndices() || isOneWindow || element.isInteger() ||
      llvm::any_of(body.getArguments(), [](Value argument) { return argument.use_empty(); }))
    return nullptr;
  Reducer reducer(body);
  Type wide = isa_and_present<AddOp, SubtractOp, MulOp>(reducer.getCombiner()) && isCrowded(op)
                  ? Float64Type::get(op.getContext())
                  : reducer.getSumType(element, /*terms=*/1);
  if (isa<ComplexType>(element) && wide.isF64())
    wide = ComplexType::get(wide);
  return wide == element ? nullptr : wide;
}
