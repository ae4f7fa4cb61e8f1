#include "Dialect/StableHLO/Checker.h"
#include "Dialect/StableHLO/Syntax.h"
#include "tenon/Dialect/StableHLO.h"

using namespace mlir;

namespace tenon::stablehlo {

void StablehloDialect::registerUnaryOps() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/StableHLO/Unary.cpp.inc"
      >();
}

static Inferred inferRealPart(const Checker &, ValueRange operands) {
  RankedTensorType type = typeOf(operands.front());
  auto complex = dyn_cast<ComplexType>(type.getElementType());
  return complex ? type.clone(complex.getElementType()) : type;
}

void ConvertOp::build(OpBuilder &builder, OperationState &state, Value operand, Type elementType) {
  build(builder, state, typeOf(operand).clone(elementType), operand);
}

LogicalResult ConvertOp::verify() {
  return success(Checker(*this).shape("the result", shapeOf(getResult()), shapeOf(getOperand())));
}

OpFoldResult ConvertOp::fold(FoldAdaptor) {
  return getOperand().getType() == getType() ? getOperand() : Value();
}

LogicalResult BitcastConvertOp::verify() {
  Checker check(*this);
  Type from = elementOf(getOperand()), to = elementOf(getResult());
  if (isa<ComplexType>(from) != isa<ComplexType>(to))
    return check.expects("both element types or neither to be complex, but found ", from, " and ",
                         to);
  Value wide = getOperand(), narrow = getResult();
  if (getBitWidth(from) < getBitWidth(to))
    std::swap(wide, narrow);
  int64_t wideBits = getBitWidth(elementOf(wide)), narrowBits = getBitWidth(elementOf(narrow));
  Shape pieces(shapeOf(wide));
  if (wideBits != narrowBits)
    pieces.push_back(wideBits / narrowBits);
  return success(
      check.divisible("the width of the wider element", wideBits, narrowBits) &&
      check.shape(narrow == getResult() ? "the result" : "the operand", shapeOf(narrow), pieces));
}

OpFoldResult BitcastConvertOp::fold(FoldAdaptor) {
  return getOperand().getType() == getType() ? getOperand() : Value();
}

/// `e5m10`
static ParseResult parseFloatFormat(OpAsmParser &parser, IntegerAttr &exponentBits,
                                    IntegerAttr &mantissaBits) {
  SMLoc location = parser.getCurrentLocation();
  StringRef format;
  if (parser.parseKeyword(&format))
    return failure();
  auto [e, m] = format.split('m');
  int32_t exponent = 0, mantissa = 0;
  if (!e.consume_front("e") || e.getAsInteger(10, exponent) || m.getAsInteger(10, mantissa))
    return parser.emitError(location) << "expected a format like e5m10, but found " << format;
  exponentBits = parser.getBuilder().getI32IntegerAttr(exponent);
  mantissaBits = parser.getBuilder().getI32IntegerAttr(mantissa);
  return success();
}

static void printFloatFormat(OpAsmPrinter &printer, Operation *, IntegerAttr exponentBits,
                             IntegerAttr mantissaBits) {
  printer << 'e' << exponentBits.getInt() << 'm' << mantissaBits.getInt();
}

LogicalResult UniformQuantizeOp::verify() {
  auto expressed = [](Value tensor) {
    return RankedTensorType::get(shapeOf(tensor), getExpressedType(elementOf(tensor)));
  };
  return success(Checker(*this).type("what the result expresses", expressed(getResult()),
                                     expressed(getOperand())));
}

Inferred UniformDequantizeOp::infer(const Checker &, Adaptor op) {
  return typeOf(op.getOperand()).clone(getExpressedType(elementOf(op.getOperand())));
}

} // namespace tenon::stablehlo

#define GET_OP_CLASSES
#include "tenon/Dialect/StableHLO/Unary.cpp.inc"
