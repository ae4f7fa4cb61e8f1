#include "Simplify/Extents/ShapeArithmetic.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

constexpr int kMaxDepth = 200;
constexpr int kMaxExpressionSize = 60;

/// Whether `extent` is of modest size, and can be taken not to wrap around in `element`.
static bool isTame(AffineExpr extent, Type element) {
  unsigned width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  if (auto constant = dyn_cast<AffineConstantExpr>(extent))
    return isUnsigned(element) ? llvm::isUIntN(std::min(width, 62U), constant.getValue())
                               : llvm::isIntN(std::min(width, 62U), constant.getValue());
  int size = 0;
  extent.walk([&](AffineExpr) { ++size; });
  return width >= 32 && !isUnsigned(element) && size <= kMaxExpressionSize;
}

AffineExpr ShapeArithmetic::compare(ComparisonDirection direction, AffineExpr difference) {
  auto decide = [&](bool holds, bool fails) {
    return holds || fails ? solver.getConstant(holds) : nullptr;
  };
  bool ge = solver.isNonNegative(difference), gt = solver.isNonNegative(difference - 1);
  bool le = solver.isNonNegative(-difference), lt = solver.isNonNegative(-difference - 1);
  switch (direction) {
  case ComparisonDirection::EQ:
    return decide(ge && le, gt || lt);
  case ComparisonDirection::NE:
    return decide(gt || lt, ge && le);
  case ComparisonDirection::GE:
    return decide(ge, lt);
  case ComparisonDirection::GT:
    return decide(gt, le);
  case ComparisonDirection::LE:
    return decide(le, gt);
  case ComparisonDirection::LT:
    return decide(lt, ge);
  }
  llvm_unreachable("unknown comparison direction");
}

AffineExpr ShapeArithmetic::computeElement(Operation *op, ArrayRef<AffineExpr> operands) {
  AffineExpr a = operands.front(), b = operands.back();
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
  if (auto comparison = dyn_cast<CompareOp>(op))
    return compare(comparison.getComparisonDirection(), a - b);
  if (isa<SelectOp>(op) && isa<AffineConstantExpr>(a))
    return a == 0 ? b : operands[1];
  if (isa<MaxOp, MinOp>(op) && (solver.isNonNegative(a - b) || solver.isNonNegative(b - a)))
    return solver.isNonNegative(a - b) == isa<MaxOp>(op) ? a : b;
  // Truncating and flooring division agree on these operands.
  if (isa<DivOp, RemOp>(op) && solver.isNonNegative(a) && isa<AffineConstantExpr>(b) &&
      solver.isNonNegative(b - 1))
    return isa<DivOp>(op) ? a.floorDiv(b) : a % b;
  return nullptr;
}

std::optional<Extents> ShapeArithmetic::compute(Operation *op, int depth) {
  Value result = op->getResult(0);
  if (DenseIntElementsAttr constant; matchPattern(result, m_Constant(&constant)))
    return llvm::map_to_vector(constant.getValues<APInt>(), [&](const APInt &value) {
      return solver.getConstant(toInt64(value, getElementType(result)));
    });

  SmallVector<Extents> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Extents> elements = evaluate(operand, depth + 1);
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
  }
  return elements;
}

std::optional<Extents> ShapeArithmetic::evaluate(Value value, int depth) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  Operation *op = value.getDefiningOp();
  if (!op || !type || !type.getElementType().isIntOrIndex() || !isSmall(value) || depth > kMaxDepth)
    return std::nullopt;
  auto found = known.find(value);
  std::optional<Extents> elements = found != known.end() ? found->second : compute(op, depth);
  if (elements) {
    for (AffineExpr &element : *elements)
      element = solver.resolve(element);
    if (!llvm::all_of(*elements, [&](AffineExpr e) { return isTame(e, type.getElementType()); }))
      elements.reset();
  }
  return known[value] = elements;
}

std::optional<Dims> ShapeArithmetic::evaluateConstant(Value value) {
  std::optional<Extents> elements = evaluate(value);
  if (!elements || !llvm::all_of(*elements, llvm::IsaPred<AffineConstantExpr>))
    return std::nullopt;
  return llvm::map_to_vector(*elements,
                             [](AffineExpr e) { return cast<AffineConstantExpr>(e).getValue(); });
}

} // namespace tenon
