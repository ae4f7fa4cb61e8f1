#include "Core/Ops/SmallConstants.h"

#include "Core/Ops/Queries.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/APSInt.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

using Elements = SmallVector<Attribute>;
constexpr auto kNearest = APFloat::rmNearestTiesToEven;

/// The float types whose arithmetic IEEE 754 fixes.
static bool isStandardFloat(Type type) {
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

static llvm::APSInt getInteger(Attribute element) {
  auto integer = cast<IntegerAttr>(element);
  return llvm::APSInt(integer.getValue(), isUnsigned(integer.getType()));
}

static Attribute convertInteger(const llvm::APSInt &value, Type to) {
  if (to.isInteger(1))
    return BoolAttr::get(to.getContext(), !value.isZero());
  if (isa<IntegerType>(to))
    return IntegerAttr::get(to, value.extOrTrunc(to.getIntOrFloatBitWidth()));
  if (!isStandardFloat(to))
    return nullptr;
  APFloat result(cast<FloatType>(to).getFloatSemantics());
  result.convertFromAPInt(value, value.isSigned(), kNearest);
  return FloatAttr::get(to, result);
}

static Attribute convertFloat(APFloat value, Type to) {
  bool exact = false;
  if (isStandardFloat(to)) {
    value.convert(cast<FloatType>(to).getFloatSemantics(), kNearest, &exact);
    return FloatAttr::get(to, value);
  }
  if (!isa<IntegerType>(to) || to.isInteger(1))
    return nullptr;
  llvm::APSInt result(to.getIntOrFloatBitWidth(), isUnsigned(to));
  if (value.convertToInteger(result, APFloat::rmTowardZero, &exact) == APFloat::opInvalidOp)
    return nullptr;
  return IntegerAttr::get(to, result);
}

template <typename Number>
static Attribute compare(CompareOp op, const Number &a, const Number &b) {
  ComparisonDirection direction = op.getComparisonDirection();
  using enum ComparisonDirection;
  return BoolAttr::get(op.getContext(), a < b   ? llvm::is_contained({LT, LE, NE}, direction)
                                        : b < a ? llvm::is_contained({GT, GE, NE}, direction)
                                                : llvm::is_contained({EQ, LE, GE}, direction));
}

static std::optional<APInt> computeInteger(Operation *op, const llvm::APSInt &a,
                                           const llvm::APSInt &b) {
  if (isa<AndOp>(op))
    return a & b;
  if (isa<OrOp>(op))
    return a | b;
  if (isa<XorOp>(op))
    return a ^ b;
  if (isa<NotOp>(op))
    return ~a;
  if (isa<MaxOp, MinOp>(op))
    return (a < b) == isa<MinOp>(op) ? a : b;
  if (a.getBitWidth() == 1)
    return std::nullopt;
  if (isa<AddOp>(op))
    return a + b;
  if (isa<SubtractOp>(op))
    return a - b;
  if (isa<MulOp>(op))
    return a * b;
  if (isa<NegOp>(op))
    return -a;
  if (isa<AbsOp>(op))
    return a.abs();
  if (isa<SignOp>(op))
    return APInt(a.getBitWidth(), a.isNegative() ? -1 : !a.isZero(), /*isSigned=*/true);
  if (isa<DivOp, RemOp>(op) && !b.isZero() && !(a.isMinSignedValue() && b.isAllOnes()))
    return isa<DivOp>(op) ? a / b : a % b;
  if (isa<ShiftLeftOp>(op))
    return a.shl(b);
  if (isa<ShiftRightLogicalOp>(op))
    return a.lshr(b);
  if (isa<ShiftRightArithmeticOp>(op))
    return a.ashr(b);
  return std::nullopt;
}

static std::optional<APFloat> computeFloat(Operation *op, const APFloat &a, const APFloat &b) {
  if (isa<AddOp>(op))
    return a + b;
  if (isa<SubtractOp>(op))
    return a - b;
  if (isa<MulOp>(op))
    return a * b;
  if (isa<DivOp>(op))
    return a / b;
  if (isa<NegOp>(op))
    return -a;
  if (isa<AbsOp>(op))
    return abs(a);
  if (isa<CeilOp, FloorOp>(op)) {
    APFloat whole = a;
    whole.roundToIntegral(isa<CeilOp>(op) ? APFloat::rmTowardPositive : APFloat::rmTowardNegative);
    return whole;
  }
  if (isa<MaxOp, MinOp>(op))
    return isa<MaxOp>(op) ? maximum(a, b) : minimum(a, b);
  return std::nullopt;
}

/// One element of the result of `op`, or null. NaNs are left to run time, which picks their bits.
static Attribute computeElement(Operation *op, ArrayRef<Attribute> operands) {
  Type type = getElementType(op->getResult(0));
  auto comparison = dyn_cast<CompareOp>(op);
  if (isa<SelectOp>(op))
    return operands[getInteger(operands[0]).isZero() ? 2 : 1];
  if (llvm::all_of(operands, llvm::IsaPred<IntegerAttr>)) {
    llvm::APSInt a = getInteger(operands.front()), b = getInteger(operands.back());
    if (isa<ConvertOp>(op))
      return convertInteger(a, type);
    if (isa<ClampOp>(op))
      return IntegerAttr::get(type, std::min(std::max(a, getInteger(operands[1])), b));
    if (comparison)
      return comparison.getCompareType() ==
                     (a.isSigned() ? ComparisonType::UNSIGNED : ComparisonType::SIGNED)
                 ? nullptr
                 : compare(comparison, a, b);
    std::optional<APInt> result = computeInteger(op, a, b);
    return result ? IntegerAttr::get(type, *result) : nullptr;
  }

  auto isNumber = [](Attribute element) {
    auto real = dyn_cast<FloatAttr>(element);
    return real && isStandardFloat(real.getType()) && !real.getValue().isNaN();
  };
  if (!llvm::all_of(operands, isNumber))
    return nullptr;
  APFloat a = cast<FloatAttr>(operands.front()).getValue();
  APFloat b = cast<FloatAttr>(operands.back()).getValue();
  if (isa<ConvertOp>(op))
    return convertFloat(a, type);
  if (isa<ClampOp>(op))
    return FloatAttr::get(type, minimum(maximum(a, cast<FloatAttr>(operands[1]).getValue()), b));
  if (comparison && comparison.getCompareType() != ComparisonType::TOTALORDER)
    return compare(comparison, a, b);
  std::optional<APFloat> result = computeFloat(op, a, b);
  return result && !result->isNaN() ? FloatAttr::get(type, *result) : nullptr;
}

/// The elements of a small value, from the element at each index.
static std::optional<Elements> tabulate(Value value, function_ref<Attribute(const Dims &)> getAt) {
  Dims strides = computeStrides(getSizes(value));
  Elements elements;
  for (int64_t position : llvm::seq(getType(value).getNumElements()))
    if (!elements.emplace_back(getAt(delinearize(position, strides))))
      return std::nullopt;
  return elements;
}

/// The element of a constant or an iota at `index`, or null.
static Attribute getElement(Value value, ArrayRef<int64_t> index) {
  if (auto iota = value.getDefiningOp<IotaOp>())
    return convertInteger(llvm::APSInt::get(index[iota.getIotaDimension()]), getElementType(value));
  DenseElementsAttr constant;
  if (!matchPattern(value, m_Constant(&constant)))
    return nullptr;
  return constant.getValues<Attribute>()[linearize(index, computeStrides(getSizes(value)))];
}

/// The element at `index` in the result of an op that only moves elements, or null.
static Attribute getMovedElement(Operation *op, Dims index) {
  Value operand = op->getOperand(0);
  if (isa<stablehlo::ReshapeOp>(op)) {
    int64_t position = linearize(index, computeStrides(getSizes(op->getResult(0))));
    index = delinearize(position, computeStrides(getSizes(operand)));
  } else if (auto transpose = dyn_cast<TransposeOp>(op)) {
    index = pick(index, invertPermutationVector(transpose.getPermutation()));
  } else if (auto broadcast = dyn_cast<BroadcastInDimOp>(op)) {
    index = pick(index, broadcast.getBroadcastDimensions());
    for (auto [coordinate, size] : llvm::zip_equal(index, getSizes(operand)))
      coordinate %= size;
  } else if (auto slice = dyn_cast<SliceOp>(op)) {
    for (auto [dim, coordinate] : llvm::enumerate(index))
      coordinate = slice.getStartIndices()[dim] + coordinate * slice.getStrides()[dim];
  } else if (auto reverse = dyn_cast<ReverseOp>(op)) {
    for (int64_t dim : reverse.getDimensions())
      index[dim] = getSizes(operand)[dim] - 1 - index[dim];
  } else if (auto concatenate = dyn_cast<ConcatenateOp>(op)) {
    int64_t dim = concatenate.getDimension();
    for (unsigned next = 1; index[dim] >= getSizes(operand)[dim]; operand = op->getOperand(next++))
      index[dim] -= getSizes(operand)[dim];
  } else {
    return nullptr;
  }
  return getElement(operand, index);
}

DenseElementsAttr computeSmallConstant(Operation *op) {
  auto isKnown = [](Value value) {
    return isa_and_present<stablehlo::ConstantOp, IotaOp>(value.getDefiningOp()) &&
           isStatic(value) && !isEmptyTensor(value.getType()) &&
           !isa<quant::QuantizedType>(getElementType(value));
  };
  if (op->getNumOperands() == 0 || op->getNumResults() != 1 ||
      !llvm::all_of(op->getOperands(), isKnown) ||
      !isa<RankedTensorType>(op->getResult(0).getType()) || !isSmall(op->getResult(0)) ||
      isEmptyTensor(op->getResult(0).getType()))
    return nullptr;

  Value result = op->getResult(0);
  std::optional<Elements> elements = tabulate(result, [&](const Dims &index) -> Attribute {
    if (!isElementOp(op))
      return getMovedElement(op, index);
    Elements operands;
    // Select and clamp allow operands of rank 0.
    for (Value operand : op->getOperands())
      if (!operands.emplace_back(getElement(operand, ArrayRef(index).take_front(getRank(operand)))))
        return nullptr;
    return computeElement(op, operands);
  });
  return elements ? DenseElementsAttr::get(getType(result), *elements) : nullptr;
}

} // namespace tenon
