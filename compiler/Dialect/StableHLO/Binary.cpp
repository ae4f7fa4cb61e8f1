#include "Dialect/StableHLO/Checker.h"
#include "Dialect/StableHLO/Syntax.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"

using namespace mlir;

namespace tenon::stablehlo {

void StablehloDialect::registerBinaryOps() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/StableHLO/Binary.cpp.inc"
      >();
}

LogicalResult AddOp::verify() {
  auto axisOf = [](Value tensor) -> std::optional<int64_t> {
    auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(elementOf(tensor));
    return perAxis ? std::optional<int64_t>(perAxis.getQuantizedDimension()) : std::nullopt;
  };
  std::optional<int64_t> lhs = axisOf(getLhs()), rhs = axisOf(getRhs());
  if ((lhs && rhs && lhs != rhs) || axisOf(getResult()) != (lhs ? lhs : rhs))
    return Checker(*this).expects("the result to have the quantized dimension of the operands ",
                                  TypeRange(getOperandTypes()), ", but found ", getType());
  return success();
}

Inferred ComplexOp::infer(const Checker &check, Adaptor op) {
  Inferred parts = inferSameType(check, op.getOperands());
  Type part = elementOf(op.getLhs());
  if (!parts ||
      !check.that(isa<Float32Type, Float64Type>(part), "f32 or f64 parts, but found ", part))
    return failure();
  return cast<RankedTensorType>((*parts)[0]).clone(ComplexType::get(part));
}

/// The type of both parts of a complex tensor; null for other types.
static Type getPartsType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  auto complex = tensor ? dyn_cast<ComplexType>(tensor.getElementType()) : nullptr;
  return complex ? tensor.clone(complex.getElementType()) : nullptr;
}

static ParseResult parseComplexType(OpAsmParser &parser, Type &lhs, Type &rhs, Type &result) {
  SMLoc location = parser.getCurrentLocation();
  Type shorthand;
  if (parseSignatureOr(parser, {&lhs, &rhs, &result}, shorthand))
    return failure();
  if (!shorthand)
    return success();
  result = shorthand;
  lhs = rhs = getPartsType(result);
  if (!lhs)
    return parser.emitError(location) << "expected a complex tensor, but found " << result;
  return success();
}

static void printComplexType(OpAsmPrinter &printer, Operation *op, Type lhs, Type rhs,
                             Type result) {
  if (lhs == rhs && lhs == getPartsType(result))
    printer << result;
  else
    printer.printFunctionalType(op);
}

void CompareOp::build(OpBuilder &builder, OperationState &state, Value lhs, Value rhs,
                      ComparisonDirection direction, ComparisonType type) {
  MLIRContext *context = builder.getContext();
  build(builder, state, lhs, rhs, ComparisonDirectionAttr::get(context, direction),
        type == ComparisonType::NOTYPE ? nullptr : ComparisonTypeAttr::get(context, type));
}

/// The common type of `values`. Each of `controls` has their shape too, unless its rank is 0.
static Inferred inferControlled(const Checker &check, ValueRange values, ValueRange controls) {
  Inferred common = inferSameType(check, values);
  if (!common)
    return failure();
  auto type = cast<RankedTensorType>((*common)[0]);
  SmallVector<Value> shaped(values);
  llvm::copy_if(controls, std::back_inserter(shaped), rankOf);
  FailureOr<Shape> shape = inferSameShape(check, "operand not of rank 0", shaped);
  if (failed(shape))
    return failure();
  return type.getShape() == Dims(*shape) ? type
                                         : RankedTensorType::get(*shape, type.getElementType());
}

Inferred SelectOp::infer(const Checker &check, Adaptor op) {
  return inferControlled(check, {op.getOnTrue(), op.getOnFalse()}, op.getPred());
}

OpFoldResult SelectOp::fold(FoldAdaptor constants) {
  Value chosen;
  if (auto pred = dyn_cast_if_present<SplatElementsAttr>(constants.getPred()))
    chosen = pred.getSplatValue<bool>() ? getOnTrue() : getOnFalse();
  else if (getOnTrue() == getOnFalse())
    chosen = getOnTrue();
  return chosen && chosen.getType() == getType() ? chosen : Value();
}

static ParseResult parseSelectType(OpAsmParser &parser, Type &pred, Type &onTrue, Type &onFalse,
                                   Type &result) {
  Type shorthand;
  if (parseSignatureOr(parser, {&pred, &onTrue, &onFalse, &result}, shorthand))
    return failure();
  if (!shorthand)
    return success();
  if (parser.parseComma() || parser.parseType(result))
    return failure();
  pred = shorthand;
  onTrue = onFalse = result;
  return success();
}

static void printSelectType(OpAsmPrinter &printer, Operation *op, Type pred, Type onTrue,
                            Type onFalse, Type result) {
  if (onTrue == result && onFalse == result)
    printer << pred << ", " << result;
  else
    printer.printFunctionalType(op);
}

Inferred ClampOp::infer(const Checker &check, Adaptor op) {
  Type element = elementOf(op.getOperand());
  if (!check.element("min", op.getMin().getType(), element, Match::Baseline) ||
      !check.element("max", op.getMax().getType(), element, Match::Baseline))
    return failure();
  return inferControlled(check, op.getOperand(), {op.getMin(), op.getMax()});
}

} // namespace tenon::stablehlo

#define GET_OP_CLASSES
#include "tenon/Dialect/StableHLO/Binary.cpp.inc"
