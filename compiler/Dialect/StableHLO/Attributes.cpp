#include "Dialect/StableHLO/Syntax.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "tenon/Dialect/StableHLO/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "tenon/Dialect/StableHLO/Attributes.cpp.inc"

using namespace mlir;

namespace tenon::stablehlo {

void StablehloDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tenon/Dialect/StableHLO/Attributes.cpp.inc"
      >();
}

static ParseResult parseBounds(AsmParser &parser, AsmParser::Delimiter delimiter, Shape &bounds) {
  return parser.parseCommaSeparatedList(delimiter, [&]() -> ParseResult {
    int64_t &bound = bounds.emplace_back(ShapedType::kDynamic);
    return failure(failed(parser.parseOptionalQuestion()) && parser.parseInteger(bound));
  });
}

Attribute StablehloDialect::parseAttribute(DialectAsmParser &parser, Type type) const {
  // The older spelling of `#stablehlo.bounds<...>`.
  if (succeeded(parser.parseOptionalKeyword("type_extensions"))) {
    Shape bounds;
    auto parseList = [&] { return parseBounds(parser, AsmParser::Delimiter::Square, bounds); };
    if (parseStruct(parser, {{"bounds", parseList}}))
      return {};
    return TypeExtensionsAttr::get(getContext(), bounds);
  }
  StringRef mnemonic;
  Attribute attribute;
  if (!generatedAttributeParser(parser, &mnemonic, type, attribute).has_value())
    parser.emitError(parser.getNameLoc()) << "unknown stablehlo attribute '" << mnemonic << "'";
  return attribute;
}

void StablehloDialect::printAttribute(Attribute attribute, DialectAsmPrinter &printer) const {
  (void)generatedAttributePrinter(attribute, printer);
}

//===----------------------------------------------------------------------===//
// Bounds
//===----------------------------------------------------------------------===//

Attribute TypeExtensionsAttr::parse(AsmParser &parser, Type) {
  Shape bounds;
  if (parseBounds(parser, AsmParser::Delimiter::LessGreater, bounds))
    return {};
  return get(parser.getContext(), bounds);
}

void TypeExtensionsAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getBounds(), printer, [&](int64_t bound) {
    ShapedType::isDynamic(bound) ? printer << '?' : printer << bound;
  });
  printer << '>';
}

LogicalResult
TypeExtensionsAttr::verifyEncoding(Dims shape, Type,
                                   function_ref<InFlightDiagnostic()> emitError) const {
  if (getBounds().size() != shape.size())
    return emitError() << "expected " << shape.size() << " bounds, but found "
                       << getBounds().size();
  for (auto [d, extent, bound] : llvm::enumerate(shape, getBounds())) {
    if (ShapedType::isDynamic(bound))
      continue;
    if (ShapedType::isStatic(extent))
      return emitError() << "expected no bound on static dimension " << d << ", but found "
                         << bound;
    if (bound < 0)
      return emitError() << "expected a bound of at least 0, but found " << bound;
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Result accuracy
//===----------------------------------------------------------------------===//

Attribute ResultAccuracyAttr::parse(AsmParser &parser, Type) {
  SMLoc location = parser.getCurrentLocation();
  double atol = 0, rtol = 0;
  int64_t ulps = 0;
  auto mode = ResultAccuracyModeAttr::get(parser.getContext(), ResultAccuracyMode::DEFAULT);
  if (parseStruct(parser, {{"atol", [&] { return parser.parseFloat(atol); }},
                           {"rtol", [&] { return parser.parseFloat(rtol); }},
                           {"ulps", &ulps},
                           {"mode", [&] { return parser.parseAttribute(mode); }}}))
    return {};
  return parser.getChecked<ResultAccuracyAttr>(location, parser.getContext(), APFloat(atol),
                                               APFloat(rtol), ulps, mode);
}

void ResultAccuracyAttr::print(AsmPrinter &printer) const {
  FieldPrinter fields(printer << '<');
  if (!getAtol().isZero())
    fields.begin("atol").printFloat(getAtol());
  if (!getRtol().isZero())
    fields.begin("rtol").printFloat(getRtol());
  fields.unlessZero("ulps", getUlps());
  fields.begin("mode") << getMode() << '>';
}

LogicalResult ResultAccuracyAttr::verify(function_ref<InFlightDiagnostic()> emitError, APFloat atol,
                                         APFloat rtol, int64_t ulps, ResultAccuracyModeAttr mode) {
  if (atol.isNegative() || rtol.isNegative() || ulps < 0)
    return emitError() << "expected tolerances of at least 0";
  bool hasTolerance = !atol.isZero() || !rtol.isZero() || ulps != 0;
  if (hasTolerance != (mode.getValue() == ResultAccuracyMode::TOLERANCE))
    return emitError() << "expected " << (hasTolerance ? "no" : "a") << " tolerance in mode "
                       << stringifyEnum(mode.getValue()) << ", but found "
                       << (hasTolerance ? "one" : "none");
  return success();
}

//===----------------------------------------------------------------------===//
// Dimension numbers
//===----------------------------------------------------------------------===//

Attribute GatherDimensionNumbersAttr::parse(AsmParser &parser, Type) {
  Shape offset, collapsed, operandBatch, indicesBatch, indexMap;
  int64_t indexVector = 0;
  if (parseStruct(parser, {{"offset_dims", &offset},
                           {"collapsed_slice_dims", &collapsed},
                           {"operand_batching_dims", &operandBatch},
                           {"start_indices_batching_dims", &indicesBatch},
                           {"start_index_map", &indexMap},
                           {"index_vector_dim", &indexVector}}))
    return {};
  return get(parser.getContext(), offset, collapsed, operandBatch, indicesBatch, indexMap,
             indexVector);
}

void GatherDimensionNumbersAttr::print(AsmPrinter &printer) const {
  FieldPrinter fields(printer << '<');
  fields.unlessEmpty("offset_dims", getOffsetDims());
  fields.unlessEmpty("collapsed_slice_dims", getCollapsedSliceDims());
  fields.unlessEmpty("operand_batching_dims", getOperandBatchingDims());
  fields.unlessEmpty("start_indices_batching_dims", getStartIndicesBatchingDims());
  fields.unlessEmpty("start_index_map", getStartIndexMap());
  fields.unlessZero("index_vector_dim", getIndexVectorDim());
  printer << '>';
}

Attribute ScatterDimensionNumbersAttr::parse(AsmParser &parser, Type) {
  Shape window, inserted, inputBatch, indicesBatch, indexMap;
  int64_t indexVector = 0;
  if (parseStruct(parser, {{"update_window_dims", &window},
                           {"inserted_window_dims", &inserted},
                           {"input_batching_dims", &inputBatch},
                           {"scatter_indices_batching_dims", &indicesBatch},
                           {"scatter_dims_to_operand_dims", &indexMap},
                           {"index_vector_dim", &indexVector}}))
    return {};
  return get(parser.getContext(), window, inserted, inputBatch, indicesBatch, indexMap,
             indexVector);
}

void ScatterDimensionNumbersAttr::print(AsmPrinter &printer) const {
  FieldPrinter fields(printer << '<');
  fields.unlessEmpty("update_window_dims", getUpdateWindowDims());
  fields.unlessEmpty("inserted_window_dims", getInsertedWindowDims());
  fields.unlessEmpty("input_batching_dims", getInputBatchingDims());
  fields.unlessEmpty("scatter_indices_batching_dims", getScatterIndicesBatchingDims());
  fields.unlessEmpty("scatter_dims_to_operand_dims", getScatterDimsToOperandDims());
  fields.unlessZero("index_vector_dim", getIndexVectorDim());
  printer << '>';
}

Attribute DotDimensionNumbersAttr::parse(AsmParser &parser, Type) {
  Shape lhsBatch, rhsBatch, lhsContracting, rhsContracting;
  if (parseStruct(parser, {{"lhs_batching_dimensions", &lhsBatch},
                           {"rhs_batching_dimensions", &rhsBatch},
                           {"lhs_contracting_dimensions", &lhsContracting},
                           {"rhs_contracting_dimensions", &rhsContracting}}))
    return {};
  return get(parser.getContext(), lhsBatch, rhsBatch, lhsContracting, rhsContracting);
}

void DotDimensionNumbersAttr::print(AsmPrinter &printer) const {
  FieldPrinter fields(printer << '<');
  fields.unlessEmpty("lhs_batching_dimensions", getLhsBatchingDimensions());
  fields.unlessEmpty("rhs_batching_dimensions", getRhsBatchingDimensions());
  fields.unlessEmpty("lhs_contracting_dimensions", getLhsContractingDimensions());
  fields.unlessEmpty("rhs_contracting_dimensions", getRhsContractingDimensions());
  printer << '>';
}

Attribute TensorBlockScalingConfigAttr::parse(AsmParser &parser, Type) {
  int64_t scale = 0;
  std::optional<int64_t> zero;
  Shape strides, steps, sizes;
  auto parseZero = [&] { return parser.parseInteger(zero.emplace()); };
  if (parseStruct(parser, {{"scale_idx", &scale},
                           {"zero_idx", parseZero},
                           {"strides", &strides},
                           {"steps", &steps},
                           {"block_sizes", &sizes}}))
    return {};
  return get(parser.getContext(), scale, zero, strides, steps, sizes);
}

void TensorBlockScalingConfigAttr::print(AsmPrinter &printer) const {
  FieldPrinter fields(printer << '<');
  fields.begin("scale_idx") << getScaleIdx();
  if (std::optional<int64_t> zero = getZeroIdx())
    fields.begin("zero_idx") << *zero;
  fields.unlessEmpty("strides", getStrides());
  fields.unlessEmpty("steps", getSteps());
  fields.unlessEmpty("block_sizes", getBlockSizes());
  printer << '>';
}

Attribute OutputOperandAliasAttr::parse(AsmParser &parser, Type) {
  Shape output, operand;
  int64_t index = 0;
  if (parseStruct(parser, {{"output_tuple_indices", &output},
                           {"operand_index", &index},
                           {"operand_tuple_indices", &operand}}))
    return {};
  return get(parser.getContext(), output, index, operand);
}

void OutputOperandAliasAttr::print(AsmPrinter &printer) const {
  FieldPrinter fields(printer << '<');
  fields.always("output_tuple_indices", getOutputTupleIndices());
  fields.begin("operand_index") << getOperandIndex();
  fields.always("operand_tuple_indices", getOperandTupleIndices());
  printer << '>';
}

} // namespace tenon::stablehlo
