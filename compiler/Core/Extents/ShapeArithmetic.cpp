#include "Core/Extents/ShapeArithmetic.h"

#include "Dialect/Tenon/Formulas.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

constexpr int kMaxDepth = 200;
constexpr int kMaxExpressionSize = 400;
constexpr int kMaxRangesTried = 32;

/// Whether `extent` is of modest size, and wraps around in `element` only for extreme sizes.
static bool isTame(ExtentSolver &solver, AffineExpr extent, Type element) {
  unsigned width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  if (auto constant = dyn_cast<AffineConstantExpr>(extent))
    return isUnsigned(element) ? llvm::isUIntN(std::min(width, 62U), constant.getValue())
                               : llvm::isIntN(std::min(width, 62U), constant.getValue());
  int size = 0;
  extent.walk([&](AffineExpr) { ++size; });
  // A boolean is only ever made from tests.
  return size <= kMaxExpressionSize &&
         (width == 1 || (width >= 32 && (!isUnsigned(element) || solver.isNonNegative(extent))));
}

/// The first value beyond `element`. A wide one is held to where `isPositive` can test a
/// difference.
static int64_t getRange(Type element) {
  unsigned width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  return int64_t(1) << std::min(width - !isUnsigned(element), 51U);
}

/// Whether the result is right modulo its range if the operands are right modulo theirs.
static bool toleratesWrapping(Operation *op) {
  if (!isa<ConvertOp>(op))
    return !isElementOp(op) || isa<AddOp, SubtractOp, MulOp, NegOp, SelectOp>(op);
  auto from = dyn_cast<IntegerType>(getElementType(op->getOperand(0)));
  auto to = dyn_cast<IntegerType>(getElementType(op->getResult(0)));
  return from && to && to.getWidth() > 1 && to.getWidth() <= from.getWidth();
}

constexpr StringLiteral kOverflowReason =
    ": one library for every size needs arithmetic on sizes not to overflow";

/// A check is computed in 64 bits, so its own products must fit. Returns the most that `extent` can
/// then be in magnitude, given that a program reads each size as an `i32`.
static double limitProducts(ExtentSolver &solver, Operation *op, AffineExpr extent) {
  constexpr int64_t kMaxTerm = int64_t(1) << 56;
  if (auto constant = dyn_cast<AffineConstantExpr>(extent))
    return std::abs(double(constant.getValue()));
  auto binary = dyn_cast<AffineBinaryOpExpr>(extent);
  if (!binary)
    return INT32_MAX;
  AffineExpr a = binary.getLHS(), b = binary.getRHS();
  double left = limitProducts(solver, op, a), right = limitProducts(solver, op, b);
  if (extent.getKind() != AffineExprKind::Mul)
    return extent.getKind() == AffineExprKind::Add ? left + right
           : extent == isPositive(a)               ? 1
                                                   : left;
  if (left * right <= double(kMaxTerm))
    return left * right;
  AffineExpr most = solver.getConstant(kMaxTerm).floorDiv(getMax(solver, b, -b) + 1);
  solver.requireWithin(op, a, solver.isNonNegative(a) ? nullptr : -most, most, kOverflowReason);
  return double(kMaxTerm);
}

bool ShapeArithmetic::isKnownToFit(AffineExpr extent, Type element) const {
  return isa<FloatType>(element) || element.isInteger(1) || isa<AffineConstantExpr>(extent) ||
         (ranges.contains(extent) && ranges.lookup(extent) <= getRange(element));
}

void ShapeArithmetic::noteFits(AffineExpr extent, Type element) {
  if (!isKnownToFit(extent, element))
    ranges[extent] = getRange(element);
}

void ShapeArithmetic::requireFits(Operation *op, AffineExpr extent, Type element) {
  if (isKnownToFit(extent, element))
    return;
  int64_t range = getRange(element);
  auto isBelowRange = [&](AffineExpr e) {
    return solver.isNonNegative(range - 1 - e) ||
           llvm::any_of(ranges.getArrayRef().take_front(kMaxRangesTried), [&](auto &other) {
             return other.second <= range &&
                    solver.isNonNegative((other.first + 1) * (range / other.second) - 1 - e);
           });
  };
  AffineExpr least = isBelowRange(-extent - 1) ? nullptr : solver.getConstant(-range);
  AffineExpr most = isBelowRange(extent) ? nullptr : solver.getConstant(range - 1);
  if (least || most)
    limitProducts(solver, op, extent);
  solver.requireWithin(op, extent, least, most, kOverflowReason);
  noteFits(extent, element);
}

void ShapeArithmetic::define(Value scalar, AffineExpr extent) {
  known[scalar] = Extents{extent};
  noteFits(extent, getElementType(scalar));
}

/// 1 where `extent` is positive, and 0 elsewhere.
static AffineExpr test(ExtentSolver &solver, AffineExpr extent) {
  if (solver.isNonNegative(extent - 1))
    return solver.getConstant(1);
  return solver.isNonNegative(-extent) ? solver.getConstant(0) : isPositive(solver.resolve(extent));
}

AffineExpr getMax(ExtentSolver &solver, AffineExpr a, AffineExpr b) {
  return solver.resolve(solver.isNonNegative(a - b) ? a : b + (a - b) * test(solver, a - b));
}

static AffineExpr getMin(ExtentSolver &solver, AffineExpr a, AffineExpr b) {
  return solver.resolve(a + b - getMax(solver, a, b));
}

AffineExpr ShapeArithmetic::compare(ComparisonDirection direction, AffineExpr difference) {
  AffineExpr gt = test(solver, difference), lt = test(solver, -difference);
  switch (direction) {
  case ComparisonDirection::EQ:
    return 1 - gt - lt;
  case ComparisonDirection::NE:
    return gt + lt;
  case ComparisonDirection::GE:
    return 1 - lt;
  case ComparisonDirection::GT:
    return gt;
  case ComparisonDirection::LE:
    return 1 - gt;
  case ComparisonDirection::LT:
    return lt;
  }
  llvm_unreachable("unknown comparison direction");
}

AffineExpr ShapeArithmetic::computeElement(Operation *op, ArrayRef<AffineExpr> operands) {
  AffineExpr a = operands.front(), b = operands.back();
  if (auto comparison = dyn_cast<CompareOp>(op))
    return compare(comparison.getComparisonDirection(), a - b);
  if (isa<SelectOp>(op))
    return b + a * (operands[1] - b);
  if (getElementType(op->getResult(0)).isInteger(1))
    return isa<ConvertOp>(op) ? compare(ComparisonDirection::NE, a)
           : isa<AndOp>(op)   ? a * b
           : isa<OrOp>(op)    ? a + b - a * b
           : isa<NotOp>(op)   ? 1 - a
                              : nullptr;
  if (isa<ConvertOp>(op))
    return a;
  if (isa<NegOp>(op))
    return -a;
  if (isa<AddOp>(op))
    return a + b;
  if (isa<SubtractOp>(op))
    return a - b;
  if (isa<MulOp>(op))
    return a * b;
  if (isa<MaxOp>(op))
    return getMax(solver, a, b);
  if (isa<MinOp>(op))
    return getMin(solver, a, b);
  if (isa<SignOp>(op))
    return test(solver, a) - test(solver, -a);
  if (isa<AbsOp>(op))
    return getMax(solver, a, -a);
  if (isa<ClampOp>(op))
    return getMin(solver, getMax(solver, operands[1], a), b);
  // Truncating and flooring division agree on these operands.
  if (!isa<DivOp, RemOp>(op) || !solver.isNonNegative(a) || !solver.isNonNegative(b) || b == 0)
    return nullptr;
  solver.requireAtLeast(op, b, solver.getConstant(1),
                        ": one library for every size needs a divisor of sizes not to be 0");
  return isa<DivOp>(op) ? a.floorDiv(b) : a % b;
}

/// The left side of `value`, if that compares it with a constant in this way.
static Value matchComparison(Value value, ComparisonDirection direction, int64_t constant,
                             ShapeArithmetic &shapes) {
  auto op = value ? value.getDefiningOp<CompareOp>() : nullptr;
  bool matches = op && op.getComparisonDirection() == direction &&
                 shapes.evaluateConstant(op.getRhs()) == Dims{constant};
  return matches ? op.getLhs() : nullptr;
}

/// JAX's `//` and `%` correct the truncated result where the remainder is negative.
AffineExpr ShapeArithmetic::matchFlooredDivision(SelectOp op, int depth) {
  Operation *truncated = op.getOnFalse().getDefiningOp();
  Operation *corrected = op.getOnTrue().getDefiningOp();
  auto both = op.getPred().getDefiningOp<AndOp>();
  if (getRank(op.getResult()) != 0 || !both || !isa_and_present<DivOp, RemOp>(truncated) ||
      !isa_and_present<AddOp, SubtractOp>(corrected) || corrected->getOperand(0) != op.getOnFalse())
    return nullptr;
  Value dividend = truncated->getOperand(0);
  std::optional<Extents> a = evaluate(dividend, depth + 1);
  std::optional<Extents> b = evaluate(truncated->getOperand(1), depth + 1);
  Value rest = matchComparison(both.getRhs(), ComparisonDirection::NE, 0, *this);
  auto remainder = rest ? rest.getDefiningOp<RemOp>() : nullptr;
  if (!a || !b || !solver.isNonNegative(b->front() - 1) || !remainder ||
      remainder.getLhs() != dividend || evaluate(remainder.getRhs(), depth + 1) != b)
    return nullptr;

  std::optional<Extents> step = evaluate(corrected->getOperand(1), depth + 1);
  if (isa<DivOp>(truncated)) {
    Value sign = matchComparison(both.getLhs(), ComparisonDirection::NE, 1, *this);
    bool matches = sign && sign.getDefiningOp<SignOp>() &&
                   sign.getDefiningOp()->getOperand(0) == dividend && isa<SubtractOp>(corrected) &&
                   step == Extents{solver.getConstant(1)};
    return matches ? a->front().floorDiv(b->front()) : nullptr;
  }
  Value isNegative = matchComparison(both.getLhs(), ComparisonDirection::NE, 0, *this);
  bool matches = matchComparison(isNegative, ComparisonDirection::LT, 0, *this) == rest &&
                 isa<AddOp>(corrected) && step == b;
  return matches ? a->front() % b->front() : nullptr;
}

/// torch-mlir counts the steps of a range in floats, as `ceil((end - start) / step)`. This follows
/// scalars that are whole numbers, small enough for each operation to be exact.
std::optional<Extents> ShapeArithmetic::computeReal(Operation *op, int depth) {
  Value result = op->getResult(0);
  auto read = [&](Value value) {
    std::optional<Extents> elements = evaluate(value, depth + 1);
    return elements ? elements->front() : nullptr;
  };
  AffineExpr whole;
  if (std::optional<APFloat> real = getSplatFloat(result)) {
    if (real->isInteger() && std::abs(real->convertToDouble()) < INT32_MAX)
      whole = solver.getConstant(int64_t(real->convertToDouble()));
  } else if (auto quotient =
                 isa<CeilOp, FloorOp>(op) ? op->getOperand(0).getDefiningOp<DivOp>() : nullptr) {
    AffineExpr a = read(quotient.getLhs());
    auto b = dyn_cast_if_present<AffineConstantExpr>(read(quotient.getRhs()));
    if (a && b && b.getValue() != 0) {
      int64_t step = std::abs(b.getValue());
      whole = ((b.getValue() < 0 ? -a : a) + (isa<CeilOp>(op) ? step - 1 : 0)).floorDiv(step);
    }
  } else if (isa<stablehlo::ReshapeOp, ConvertOp, AddOp, SubtractOp, MulOp, NegOp>(op)) {
    Extents operands = llvm::map_to_vector(op->getOperands(), read);
    if (!llvm::is_contained(operands, AffineExpr()))
      whole = isElementOp(op) ? computeElement(op, operands) : operands.front();
  }
  if (!whole)
    return std::nullopt;
  AffineExpr most = solver.getConstant(getElementType(result).isF32() ? 1 << 23 : int64_t(1) << 50);
  whole = solver.resolve(whole);
  if (isa<AffineConstantExpr>(whole) &&
      !(solver.isNonNegative(most - whole) && solver.isNonNegative(most + whole)))
    return std::nullopt;
  constexpr StringLiteral kReason =
      ": one library for every size needs sizes in floats to be exact";
  solver.requireWithin(op, whole, nullptr, most, kReason);
  solver.requireAtLeast(op, whole, -most, kReason);
  return Extents{whole};
}

std::optional<Extents> ShapeArithmetic::compute(Operation *op, int depth) {
  Value result = op->getResult(0);
  if (isa<FloatType>(getElementType(result)))
    return computeReal(op, depth);
  if (DenseIntElementsAttr constant; matchPattern(result, m_Constant(&constant)))
    return llvm::map_to_vector(constant.getValues<APInt>(), [&](const APInt &value) {
      return solver.getConstant(toInt64(value, getElementType(result)));
    });

  if (auto select = dyn_cast<SelectOp>(op))
    if (AffineExpr floored = matchFlooredDivision(select, depth)) {
      noteFits(solver.resolve(floored), getElementType(result));
      return Extents{floored};
    }

  SmallVector<Extents> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Extents> elements =
        toleratesWrapping(op) ? follow(operand, depth + 1) : evaluate(operand, depth + 1);
    if (!elements)
      return std::nullopt;
    operands.push_back(std::move(*elements));
  }

  Extents elements;
  int64_t count = getType(result).getNumElements();
  if (isa<stablehlo::ReshapeOp>(op))
    return operands[0];
  if (isa<BroadcastInDimOp>(op) && operands[0].size() == 1)
    return Extents(count, operands[0][0]);
  if (isa<BroadcastInDimOp>(op) && getRank(op->getOperand(0)) == 1 && operands[0].size() == count)
    return operands[0];
  if (auto concatenate = dyn_cast<ConcatenateOp>(op); concatenate && !concatenate.getDimension()) {
    for (const Extents &piece : operands)
      elements.append(piece);
    return elements;
  }
  if (auto slice = dyn_cast<SliceOp>(op); slice && getRank(result) == 1) {
    for (int64_t index : llvm::seq(count))
      elements.push_back(operands[0][slice.getStartIndices()[0] + index * slice.getStrides()[0]]);
    return elements;
  }
  if (!isElementOp(op) || llvm::any_of(operands, [&](auto &in) { return in.size() != count; }))
    return std::nullopt;
  for (int64_t index : llvm::seq(count)) {
    elements.push_back(
        computeElement(op, llvm::map_to_vector(operands, [&](auto &in) { return in[index]; })));
    if (!elements.back())
      return std::nullopt;
    AffineExpr extent = solver.resolve(elements.back());
    Type element = getElementType(result);
    auto fits = [&](const Extents &in) { return isKnownToFit(in[index], element); };
    if (isa<MaxOp, MinOp, ClampOp, SignOp, DivOp, RemOp>(op) ||
        (isa<SelectOp>(op) && fits(operands[1]) && fits(operands[2])))
      noteFits(extent, element);
    // A float does not wrap around as it becomes an integer.
    else if (isa<ConvertOp>(op) && isa<FloatType>(getElementType(op->getOperand(0))))
      requireFits(op, extent, element);
  }
  return elements;
}

std::optional<Extents> ShapeArithmetic::follow(Value value, int depth) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  Operation *op = value.getDefiningOp();
  if (!op || !type || !isSmall(value) || depth > kMaxDepth)
    return std::nullopt;
  Type element = type.getElementType();
  if (!element.isIntOrIndex() &&
      !(isa<Float32Type, Float64Type>(element) && type.getNumElements() == 1))
    return std::nullopt;
  auto found = known.find(value);
  std::optional<Extents> elements = found != known.end() ? found->second : compute(op, depth);
  if (elements) {
    for (AffineExpr &extent : *elements)
      extent = solver.resolve(extent);
    if (!llvm::all_of(*elements, [&](AffineExpr e) { return isTame(solver, e, element); }))
      elements.reset();
  }
  return known[value] = elements;
}

std::optional<Extents> ShapeArithmetic::evaluate(Value value, int depth) {
  std::optional<Extents> elements = follow(value, depth);
  if (!elements)
    return std::nullopt;
  // Positive sizes that have wrapped around cannot make up the elements of a reshape's operand.
  auto isShapeOfReshape = [](OpOperand &use) {
    return isa<DynamicReshapeOp>(use.getOwner()) && use.getOperandNumber() == 1;
  };
  if (llvm::all_of(value.getUses(), isShapeOfReshape) &&
      llvm::all_of(*elements, [&](AffineExpr e) { return solver.isNonNegative(e - 1); }))
    return elements;
  for (AffineExpr extent : *elements)
    requireFits(value.getDefiningOp(), extent, getElementType(value));
  return elements;
}

std::optional<Dims> ShapeArithmetic::evaluateConstant(Value value) {
  std::optional<Extents> elements = evaluate(value);
  return elements ? getConstants(*elements) : std::nullopt;
}

std::optional<Dims> getConstants(ArrayRef<AffineExpr> extents) {
  if (!llvm::all_of(extents, llvm::IsaPred<AffineConstantExpr>))
    return std::nullopt;
  return llvm::map_to_vector(extents,
                             [](AffineExpr e) { return cast<AffineConstantExpr>(e).getValue(); });
}

} // namespace tenon
