#include "Dialect/StableHLO/Checker.h"
#include "Dialect/StableHLO/Syntax.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace tenon::stablehlo {

void StablehloDialect::registerShapeOps() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/StableHLO/Shape.cpp.inc"
      >();
}

using PerAxisType = quant::UniformQuantizedPerAxisType;

/// The operand if the op leaves it as it is, or else the op applied to a splat.
static OpFoldResult foldMove(Operation *op, Attribute constant, bool keepsOrder) {
  Value operand = op->getOperand(0), result = op->getResult(0);
  if (keepsOrder && operand.getType() == result.getType())
    return operand;
  return foldSplat(constant, typeOf(result));
}

/// `type` with its parameters along another dimension, where each may be repeated.
static PerAxisType moveAxis(PerAxisType type, int64_t axis, size_t repeats = 1) {
  SmallVector<double> scales;
  Shape zeroPoints;
  for (auto [scale, zeroPoint] : llvm::zip_equal(type.getScales(), type.getZeroPoints())) {
    scales.append(repeats, scale);
    zeroPoints.append(repeats, zeroPoint);
  }
  return PerAxisType::get(type.getFlags(), type.getStorageType(), type.getExpressedType(), scales,
                          zeroPoints, axis, type.getStorageTypeMin(), type.getStorageTypeMax());
}

/// No operand gives the result's shape, so its type must, save for one bounded dimension.
static bool checkResultExtents(const Checker &check, RankedTensorType type) {
  bool isBounded =
      type.getNumDynamicDims() == 1 && llvm::any_of(getBounds(type), ShapedType::isStatic);
  return isBounded || check.knownExtents("the result", type);
}

//===----------------------------------------------------------------------===//
// constant, iota
//===----------------------------------------------------------------------===//

void ConstantOp::build(OpBuilder &builder, OperationState &state, Attribute value) {
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements)
    elements = DenseElementsAttr::get(scalarOf(cast<TypedAttr>(value).getType()), value);
  build(builder, state, elements.getType(), elements);
}

static bool checkResource(const Checker &check, DenseResourceElementsAttr resource) {
  StringRef name = resource.getRawHandle().getKey();
  AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  int64_t elementBytes = llvm::divideCeil(getBitWidth(resource.getElementType()), 8);
  return check.that(blob, "the data of resource '", name, "', but the program has none") &&
         check.count("bytes in resource '" + name + "'", blob->getData().size(),
                     resource.getNumElements() * elementBytes);
}

LogicalResult ConstantOp::verify() {
  Checker check(*this);
  ElementsAttr value = getValue();
  RankedTensorType stored = getType();
  if (auto quantized = dyn_cast<quant::QuantizedType>(stored.getElementType())) {
    // Unsigned storage may be spelled with or without its sign.
    bool isUnsigned = !quantized.isSigned() && value.getElementType().isUnsignedInteger();
    stored =
        stored.clone(IntegerType::get(getContext(), getBitWidth(quantized),
                                      isUnsigned ? IntegerType::Unsigned : IntegerType::Signless));
  }
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  return success(check.that(stored.hasStaticShape(), "a static shape, but found ", getType()) &&
                 check.that(value.getType() == stored, "a value of type ", stored, ", but found ",
                            value.getType()) &&
                 (resource ? checkResource(check, resource)
                           : check.that(isa<DenseIntOrFPElementsAttr>(value),
                                        "a dense or dense_resource value, but found ",
                                        value.getAbstractAttribute().getName())));
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

void ConstantOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  auto type = dyn_cast<ShapedType>((*this)->getResult(0).getType());
  setName(getResult(), type && type.getElementType().isInteger() ? "c" : "cst");
}

// A quantized constant, whose type is not that of its value, is written as in the generic form.
ParseResult ConstantOp::parse(OpAsmParser &parser, OperationState &state) {
  if (succeeded(parser.parseOptionalLParen())) {
    if (parser.parseRParen())
      return failure();
    if (succeeded(parser.parseOptionalLess()) &&
        (parser.parseOptionalAttrDict(state.attributes) || parser.parseGreater()))
      return failure();
    return failure(parser.parseOptionalAttrDict(state.attributes) || parser.parseColon() ||
                   parser.parseLParen() || parser.parseRParen() ||
                   parser.parseArrowTypeList(state.types));
  }
  ElementsAttr value;
  if (parser.parseOptionalAttrDict(state.attributes) || parser.parseAttribute(value))
    return failure();
  state.getOrAddProperties<Properties>().value = value;
  state.addTypes(value.getType());
  return success();
}

void ConstantOp::print(OpAsmPrinter &printer) {
  if (getValue().getType() != getType())
    return printer.printGenericOp(*this, /*printOpName=*/false);
  printer.printOptionalAttrDict((*this)->getAttrs(), {getValueAttrName()});
  printer << ' ' << getValue();
}

LogicalResult IotaOp::verify() {
  Checker check(*this);
  return success(check.knownExtents("the result", getType()) &&
                 check.dimension("iota_dimension", getIotaDimension(), getType().getRank()));
}

//===----------------------------------------------------------------------===//
// broadcast, broadcast_in_dim
//===----------------------------------------------------------------------===//

Inferred BroadcastOp::infer(const Checker &check, Adaptor op) {
  if (!check.atLeast("broadcast_sizes", op.getBroadcastSizes(), 0))
    return failure();
  return RankedTensorType::get(join(op.getBroadcastSizes(), shapeOf(op.getOperand())),
                               elementOf(op.getOperand()));
}

OpFoldResult BroadcastOp::fold(FoldAdaptor constants) {
  return foldMove(*this, constants.getOperand(), true);
}

bool checkBroadcast(const Checker &check, RankedTensorType operand, RankedTensorType result,
                    Dims dimensions) {
  if (!check.count("broadcast_dimensions", dimensions.size(), operand.getRank()) ||
      !check.dimensions("broadcast_dimensions", dimensions, result.getRank()))
    return false;
  for (auto [d, from, to] :
       llvm::enumerate(operand.getShape(), pick(result.getShape(), dimensions)))
    if (!check.that(from == 1 || mayBeEqual(from, to), "operand dimension ", d,
                    " to have size 1 or ", to, ", but found ", from))
      return false;
  Type element = operand.getElementType();
  auto from = dyn_cast<PerAxisType>(element), to = dyn_cast<PerAxisType>(result.getElementType());
  if (from && to)
    element = moveAxis(from, dimensions[from.getQuantizedDimension()],
                       from.getScales().size() == 1 ? to.getScales().size() : 1);
  return check.element("the result", result, element);
}

LogicalResult BroadcastInDimOp::verify() {
  Checker check(*this);
  return success(checkResultExtents(check, getType()) &&
                 checkBroadcast(check, typeOf(getOperand()), getType(), getBroadcastDimensions()));
}

OpFoldResult BroadcastInDimOp::fold(FoldAdaptor constants) {
  return foldMove(*this, constants.getOperand(), isIota(getBroadcastDimensions()));
}

//===----------------------------------------------------------------------===//
// reshape, transpose, reverse
//===----------------------------------------------------------------------===//

bool checkReshape(const Checker &check, RankedTensorType operand, RankedTensorType result) {
  if (!check.extent("the number of result elements", countElements(result.getShape()),
                    countElements(operand.getShape())))
    return false;
  auto from = dyn_cast<PerAxisType>(operand.getElementType());
  auto to = dyn_cast<PerAxisType>(result.getElementType());
  if (!from || !to)
    return check.element("the result", result, operand);
  return check.element("the result", result, moveAxis(from, to.getQuantizedDimension())) &&
         check.extent("the size of the dimensions before the quantized one",
                      countElements(result.getShape().take_front(to.getQuantizedDimension())),
                      countElements(operand.getShape().take_front(from.getQuantizedDimension())));
}

LogicalResult ReshapeOp::verify() {
  Checker check(*this);
  return success(checkResultExtents(check, getType()) &&
                 checkReshape(check, typeOf(getOperand()), getType()));
}

OpFoldResult ReshapeOp::fold(FoldAdaptor constants) {
  return foldMove(*this, constants.getOperand(), true);
}

Inferred TransposeOp::infer(const Checker &check, Adaptor op) {
  RankedTensorType type = typeOf(op.getOperand());
  Dims permutation = op.getPermutation();
  if (!check.count("dimensions in the permutation", permutation.size(), type.getRank()) ||
      !check.dimensions("the permuted dimensions", permutation, type.getRank()))
    return failure();
  Type element = type.getElementType();
  if (auto perAxis = dyn_cast<PerAxisType>(element))
    element = moveAxis(perAxis, llvm::find(permutation, perAxis.getQuantizedDimension()) -
                                    permutation.begin());
  return pickDimensions(type, permutation, element);
}

OpFoldResult TransposeOp::fold(FoldAdaptor constants) {
  return foldMove(*this, constants.getOperand(), isIota(getPermutation()));
}

Inferred ReverseOp::infer(const Checker &check, Adaptor op) {
  if (!check.dimensions("dimensions", op.getDimensions(), rankOf(op.getOperand())))
    return failure();
  return op.getOperand().getType();
}

OpFoldResult ReverseOp::fold(FoldAdaptor constants) {
  Shape reversed = pick(shapeOf(getOperand()), getDimensions());
  return foldMove(*this, constants.getOperand(), countElements(reversed) == 1);
}

//===----------------------------------------------------------------------===//
// slice, pad, concatenate
//===----------------------------------------------------------------------===//

Inferred SliceOp::infer(const Checker &check, Adaptor op) {
  Dims input = shapeOf(op.getOperand());
  Dims starts = op.getStartIndices(), limits = op.getLimitIndices(), strides = op.getStrides();
  if (!check.count("start_indices", starts.size(), input.size()) ||
      !check.count("limit_indices", limits.size(), input.size()) ||
      !check.count("strides", strides.size(), input.size()) ||
      !check.atLeast("start_indices", starts, 0) || !check.atLeast("strides", strides, 1) ||
      !check.fits("limit_indices", limits, input))
    return failure();
  Shape shape;
  for (auto [start, limit, stride] : llvm::zip_equal(starts, limits, strides)) {
    if (ShapedType::isDynamic(limit)) {
      shape.push_back(limit);
      continue;
    }
    if (!check.atLeast("the limit of a range", limit, start))
      return failure();
    shape.push_back(llvm::divideCeilSigned(limit - start, stride));
  }
  return RankedTensorType::get(shape, elementOf(op.getOperand()));
}

OpFoldResult SliceOp::fold(FoldAdaptor constants) {
  return foldMove(*this, constants.getOperand(), getType().hasStaticShape());
}

/// `[0:4, 1:9:2, 0:?]`
static ParseResult parseRanges(OpAsmParser &parser, DenseI64ArrayAttr &startsAttr,
                               DenseI64ArrayAttr &limitsAttr, DenseI64ArrayAttr &stridesAttr) {
  Shape starts, limits, strides;
  auto parseRange = [&]() -> ParseResult {
    int64_t &stride = strides.emplace_back(1), &limit = limits.emplace_back(ShapedType::kDynamic);
    return failure(parser.parseInteger(starts.emplace_back()) || parser.parseColon() ||
                   (failed(parser.parseOptionalQuestion()) && parser.parseInteger(limit)) ||
                   (succeeded(parser.parseOptionalColon()) && parser.parseInteger(stride)));
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseRange))
    return failure();
  startsAttr = parser.getBuilder().getDenseI64ArrayAttr(starts);
  limitsAttr = parser.getBuilder().getDenseI64ArrayAttr(limits);
  stridesAttr = parser.getBuilder().getDenseI64ArrayAttr(strides);
  return success();
}

static void printRanges(OpAsmPrinter &printer, Operation *, Dims starts, Dims limits,
                        Dims strides) {
  printer << '[';
  llvm::interleaveComma(llvm::zip(starts, limits, strides), printer, [&](auto range) {
    auto [start, limit, stride] = range;
    printer << start << ':' << (ShapedType::isDynamic(limit) ? "?" : std::to_string(limit));
    if (stride != 1)
      printer << ':' << stride;
  });
  printer << ']';
}

Inferred PadOp::infer(const Checker &check, Adaptor op) {
  Type element = elementOf(op.getOperand());
  FailureOr<Shape> shape = padShape(check, shapeOf(op.getOperand()), op.getEdgePaddingLow(),
                                    op.getEdgePaddingHigh(), op.getInteriorPadding());
  if (failed(shape) || !check.element("padding_value", op.getPaddingValue().getType(), element))
    return failure();
  return RankedTensorType::get(*shape, element);
}

OpFoldResult PadOp::fold(FoldAdaptor constants) {
  Shape amounts = join(join(getEdgePaddingLow(), getEdgePaddingHigh()), getInteriorPadding());
  return foldMove(*this, nullptr, llvm::count(amounts, 0) == amounts.size());
}

Inferred ConcatenateOp::infer(const Checker &check, Adaptor op) {
  ValueRange inputs = op.getInputs();
  int64_t axis = op.getDimension();
  if (!check.some("input", inputs.size()) || !check.dimension("dimension", axis, rankOf(inputs[0])))
    return failure();
  Shape shape(shapeOf(inputs[0]));
  int64_t total = 0;
  for (Value input : inputs) {
    shape[axis] = ShapedType::kDynamic;
    if (!check.element("every input", input.getType(), inputs[0].getType()) ||
        !check.shape("every input", shapeOf(input), shape))
      return failure();
    for (auto [known, extent] : llvm::zip_equal(shape, shapeOf(input)))
      known = moreSpecific(known, extent);
    if (ShapedType::isDynamic(shape[axis]) || ShapedType::isDynamic(total))
      total = ShapedType::kDynamic;
    else if (!check.atLeast("the joined size", total += shape[axis], 0))
      return failure();
  }
  shape[axis] = total;
  return RankedTensorType::get(shape, elementOf(inputs[0]));
}

OpFoldResult ConcatenateOp::fold(FoldAdaptor) {
  return foldMove(*this, nullptr, getInputs().size() == 1);
}

} // namespace tenon::stablehlo

#define GET_OP_CLASSES
#include "tenon/Dialect/StableHLO/Shape.cpp.inc"
