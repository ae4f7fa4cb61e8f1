#include "Core/Canonical/Patterns.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/Reducers.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// Whether `op` returns `value` whatever its other operand is.
static bool isAbsorbing(Operation *op, Value value) {
  std::optional<APInt> integer = getSplatInteger(value);
  return integer &&
         ((isa<AndOp, MulOp>(op) && integer->isZero()) || (isa<OrOp>(op) && integer->isAllOnes()));
}

template <typename Op>
static LogicalResult simplifyCommutative(Op op, PatternRewriter &rewriter) {
  for (auto [value, other] : {std::pair{op.getLhs(), op.getRhs()}, {op.getRhs(), op.getLhs()}}) {
    if (isIdentity(op, other) || (value == other && isa<AndOp, OrOp, MaxOp, MinOp>(*op)))
      return replace(rewriter, op, value);
    if (isAbsorbing(op, other))
      return replace(rewriter, op, other);
  }
  return failure();
}

/// Subtracts or shifts by zero. Subtracting +0 keeps the sign of a zero.
template <typename Op>
static LogicalResult removeRightZero(Op op, PatternRewriter &rewriter) {
  std::optional<APInt> integer = getSplatInteger(op.getRhs());
  std::optional<APFloat> real = getSplatFloat(op.getRhs());
  if ((integer && integer->isZero()) || (real && real->isPosZero()))
    return replace(rewriter, op, op.getLhs());
  return failure();
}

template <typename Op>
static LogicalResult cancelInvolution(Op op, PatternRewriter &rewriter) {
  auto inner = op.getOperand().template getDefiningOp<Op>();
  // This type has no sign, so its negation is NaN.
  if (!inner || isa<Float8E8M0FNUType>(getElementType(op.getResult())))
    return failure();
  return replace(rewriter, op, inner.getOperand());
}

static LogicalResult multiplyByInverse(DivOp op, PatternRewriter &rewriter) {
  if (std::optional<APInt> integer = getSplatInteger(op.getRhs()); integer && integer->isOne())
    return replace(rewriter, op, op.getLhs());
  std::optional<APFloat> divisor = getSplatFloat(op.getRhs());
  APFloat inverse(0.0);
  if (!divisor || getElementType(op.getRhs()).getIntOrFloatBitWidth() < 16 ||
      !divisor->getExactInverse(&inverse))
    return rewriter.notifyMatchFailure(op, "the divisor is not a power of two");
  TensorBuilder b(rewriter, op);
  Value factor =
      b.splat(FloatAttr::get(getElementType(op.getRhs()), inverse), getExtents(op.getResult()));
  return replace(rewriter, op, b.apply<MulOp>(op.getLhs(), factor));
}

static LogicalResult multiplyOutPower(PowOp op, PatternRewriter &rewriter) {
  std::optional<APFloat> exponent = getSplatFloat(op.getRhs());
  Value x = op.getLhs();
  if (!exponent || getElementType(x).getIntOrFloatBitWidth() < 16)
    return failure();
  TensorBuilder b(rewriter, op);
  if (exponent->isExactlyValue(1))
    return replace(rewriter, op, x);
  if (exponent->isExactlyValue(2))
    return replace(rewriter, op, b.apply<MulOp>(x, x));
  if (!exponent->isExactlyValue(3))
    return failure();
  // A narrow float is rounded only once.
  Type element = getElementType(x);
  x = b.convert(x, getSumType(element));
  return replace(rewriter, op, b.convert(b.apply<MulOp>(b.apply<MulOp>(x, x), x), element));
}

static LogicalResult collapseConverts(ConvertOp op, PatternRewriter &rewriter) {
  auto inner = op.getOperand().getDefiningOp<ConvertOp>();
  if (!inner || !isWidening(getElementType(inner.getOperand()), getElementType(inner)))
    return failure();
  TensorBuilder b(rewriter, op);
  return replace(rewriter, op, b.convert(inner.getOperand(), getElementType(op.getResult())));
}

static LogicalResult simplifySelect(SelectOp op, PatternRewriter &rewriter) {
  Value onTrue = op.getOnTrue(), onFalse = op.getOnFalse();
  if (onTrue == onFalse)
    return replace(rewriter, op, onTrue);
  if (std::optional<APInt> known = getSplatInteger(op.getPred()))
    return replace(rewriter, op, known->isZero() ? onFalse : onTrue);
  if (auto negation = op.getPred().getDefiningOp<NotOp>())
    return replace(
        rewriter, op,
        TensorBuilder(rewriter, op).apply<SelectOp>(negation.getOperand(), onFalse, onTrue));
  if (op.getPred().getType() == op.getType() && getSplatInteger(onTrue) == APInt(1, 1) &&
      getSplatInteger(onFalse) == APInt(1, 0))
    return replace(rewriter, op, op.getPred());
  return failure();
}

/// Each result combines its initial value with one element.
static LogicalResult reduceOneElement(ReduceOp op, PatternRewriter &rewriter) {
  if (!getPositions(op.getDimensions(), getWideDims(op.getInputs()[0])).empty())
    return failure();
  TensorBuilder b(rewriter, op);
  Extents shape = getExtents(op.getResult(0));
  SmallVector<Value> operands;
  for (Value init : op.getInitValues())
    operands.push_back(b.broadcast(init, shape));
  for (Value input : op.getInputs())
    operands.push_back(b.reshape(input, shape));
  return replace(rewriter, op, b.map(op.getBody(), operands));
}

void populateAlgebraPatterns(RewritePatternSet &patterns) {
  patterns.add(simplifyCommutative<AddOp>).add(simplifyCommutative<MulOp>);
  patterns.add(simplifyCommutative<MaxOp>).add(simplifyCommutative<MinOp>);
  patterns.add(simplifyCommutative<AndOp>).add(simplifyCommutative<OrOp>);
  patterns.add(simplifyCommutative<XorOp>).add(removeRightZero<SubtractOp>);
  patterns.add(removeRightZero<ShiftLeftOp>).add(removeRightZero<ShiftRightLogicalOp>);
  patterns.add(removeRightZero<ShiftRightArithmeticOp>);
  patterns.add(cancelInvolution<NegOp>).add(cancelInvolution<NotOp>);
  patterns.add(multiplyByInverse).add(multiplyOutPower).add(collapseConverts);
  patterns.add(simplifySelect).add(reduceOneElement);
}

} // namespace tenon
