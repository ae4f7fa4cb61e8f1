#include "Phases/Rules/Matching/Parameters.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/ExtensibleDialect.h"

using namespace mlir;

namespace tenon::matching {
namespace {

Attribute toAttribute(Builder b, Type type) { return TypeAttr::get(type); }
Attribute toAttribute(Builder b, int64_t number) { return b.getI64IntegerAttr(number); }
Attribute toAttribute(Builder b, ArrayRef<int64_t> list) { return b.getDenseI64ArrayAttr(list); }

template <typename Owner, typename Result>
Attribute read(Attribute value, Result (Owner::*getter)() const) {
  Builder b(value.getContext());
  if constexpr (std::is_base_of_v<Type, Owner>)
    return toAttribute(b, (cast<Owner>(cast<TypeAttr>(value).getValue()).*getter)());
  else
    return toAttribute(b, (cast<Owner>(value).*getter)());
}

struct Parameter {
  StringLiteral base;
  StringLiteral name;
  Attribute (*read)(Attribute);
};

template <auto getter>
constexpr Parameter describe(StringLiteral base, StringLiteral name) {
  return {base, name, [](Attribute value) { return read(value, getter); }};
}

using Dot = stablehlo::DotDimensionNumbersAttr;
using Conv = stablehlo::ConvDimensionNumbersAttr;
using Gather = stablehlo::GatherDimensionNumbersAttr;
using Scatter = stablehlo::ScatterDimensionNumbersAttr;
constexpr StringLiteral kTensor = "!builtin.tensor", kDot = "#stablehlo.dot",
                        kConv = "#stablehlo.conv", kGather = "#stablehlo.gather",
                        kScatter = "#stablehlo.scatter";

/// StableHLO's have the names and the order of its specification.
constexpr Parameter kParameters[] = {
    describe<&RankedTensorType::getShape>(kTensor, "shape"),
    describe<&RankedTensorType::getElementType>(kTensor, "element"),
    describe<&ComplexType::getElementType>("!builtin.complex", "element"),
    describe<&Dot::getLhsBatchingDimensions>(kDot, "lhs_batching_dimensions"),
    describe<&Dot::getRhsBatchingDimensions>(kDot, "rhs_batching_dimensions"),
    describe<&Dot::getLhsContractingDimensions>(kDot, "lhs_contracting_dimensions"),
    describe<&Dot::getRhsContractingDimensions>(kDot, "rhs_contracting_dimensions"),
    describe<&Conv::getInputBatchDimension>(kConv, "input_batch_dimension"),
    describe<&Conv::getInputFeatureDimension>(kConv, "input_feature_dimension"),
    describe<&Conv::getInputSpatialDimensions>(kConv, "input_spatial_dimensions"),
    describe<&Conv::getKernelInputFeatureDimension>(kConv, "kernel_input_feature_dimension"),
    describe<&Conv::getKernelOutputFeatureDimension>(kConv, "kernel_output_feature_dimension"),
    describe<&Conv::getKernelSpatialDimensions>(kConv, "kernel_spatial_dimensions"),
    describe<&Conv::getOutputBatchDimension>(kConv, "output_batch_dimension"),
    describe<&Conv::getOutputFeatureDimension>(kConv, "output_feature_dimension"),
    describe<&Conv::getOutputSpatialDimensions>(kConv, "output_spatial_dimensions"),
    describe<&Gather::getOffsetDims>(kGather, "offset_dims"),
    describe<&Gather::getCollapsedSliceDims>(kGather, "collapsed_slice_dims"),
    describe<&Gather::getOperandBatchingDims>(kGather, "operand_batching_dims"),
    describe<&Gather::getStartIndicesBatchingDims>(kGather, "start_indices_batching_dims"),
    describe<&Gather::getStartIndexMap>(kGather, "start_index_map"),
    describe<&Gather::getIndexVectorDim>(kGather, "index_vector_dim"),
    describe<&Scatter::getUpdateWindowDims>(kScatter, "update_window_dims"),
    describe<&Scatter::getInsertedWindowDims>(kScatter, "inserted_window_dims"),
    describe<&Scatter::getInputBatchingDims>(kScatter, "input_batching_dims"),
    describe<&Scatter::getScatterIndicesBatchingDims>(kScatter, "scatter_indices_batching_dims"),
    describe<&Scatter::getScatterDimsToOperandDims>(kScatter, "scatter_dims_to_operand_dims"),
    describe<&Scatter::getIndexVectorDim>(kScatter, "index_vector_dim"),
};

} // namespace

std::string getBaseName(Attribute value) {
  if (auto type = dyn_cast<TypeAttr>(value))
    return ("!" + type.getValue().getAbstractType().getName()).str();
  return ("#" + value.getAbstractAttribute().getName()).str();
}

SmallVector<StringRef> getParameterNames(StringRef baseName) {
  SmallVector<StringRef> names;
  for (const Parameter &parameter : kParameters)
    if (parameter.base == baseName)
      names.push_back(parameter.name);
  return names;
}

SmallVector<Attribute> getParameters(Attribute value) {
  if (auto dynamic = dyn_cast<DynamicAttr>(value))
    return llvm::to_vector(dynamic.getParams());
  if (auto type = dyn_cast<TypeAttr>(value))
    if (auto dynamic = dyn_cast<DynamicType>(type.getValue()))
      return llvm::to_vector(dynamic.getParams());
  std::string baseName = getBaseName(value);
  SmallVector<Attribute> values;
  for (const Parameter &parameter : kParameters)
    if (parameter.base == baseName)
      values.push_back(parameter.read(value));
  return values;
}

} // namespace tenon::matching
