// Types, enumerations and structured attributes.

#ifndef TENON_STABLEHLO_ATTRIBUTES
#define TENON_STABLEHLO_ATTRIBUTES

include "mlir/IR/EnumAttr.td"
include "mlir/IR/TensorEncoding.td"
include "tenon/Dialect/StableHLO/Base.td"

def Hlo_Token : TypeDef<Stablehlo_Dialect, "Token"> {
  let mnemonic = "token";
  let summary = "a token";
}

def Hlo_Future : TypeDef<Stablehlo_Dialect, "Future"> {
  let mnemonic = "future";
  let summary = "a future";
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$types);
  let assemblyFormat = "`<` $types `>`";
}

class Hlo_Cases<list<string> names, int first> {
  list<I32EnumAttrCase> cases =
      !foreach(i, !range(names), I32EnumAttrCase<names[i], !add(first, i)>);
}

class Hlo_Enum<string name, string text, list<string> names, int first = 0>
    : I32EnumAttr<name, text, Hlo_Cases<names, first>.cases> {
  let cppNamespace = "::tenon::stablehlo";
  let genSpecializedAttr = 0;
}

def Hlo_ComparisonDirection
    : Hlo_Enum<"ComparisonDirection", "relation", ["EQ", "NE", "GE", "GT", "LE", "LT"]>;
def Hlo_ComparisonType : Hlo_Enum<"ComparisonType", "ordering",
                                  ["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"]>;
def Hlo_FftType : Hlo_Enum<"FftType", "kind of transform", ["FFT", "IFFT", "RFFT", "IRFFT"]>;
def Hlo_Precision : Hlo_Enum<"Precision", "precision", ["DEFAULT", "HIGH", "HIGHEST"]>;
def Hlo_ResultAccuracyMode
    : Hlo_Enum<"ResultAccuracyMode", "accuracy mode", ["DEFAULT", "HIGHEST", "TOLERANCE"]>;
def Hlo_RngAlgorithm : Hlo_Enum<"RngAlgorithm", "generator", ["DEFAULT", "THREE_FRY", "PHILOX"]>;
def Hlo_RngDistribution : Hlo_Enum<"RngDistribution", "distribution", ["UNIFORM", "NORMAL"], 1>;
def Hlo_Transpose : Hlo_Enum<"Transpose", "transposition",
                             ["TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"]>;
def Hlo_CustomCallApiVersion : Hlo_Enum<"CustomCallApiVersion", "calling convention", [
    "API_VERSION_UNSPECIFIED", "API_VERSION_ORIGINAL", "API_VERSION_STATUS_RETURNING",
    "API_VERSION_STATUS_RETURNING_UNIFIED", "API_VERSION_TYPED_FFI"]> {
  let genSpecializedAttr = 1;
}

def Hlo_ComparisonDirectionAttr
    : EnumAttr<Stablehlo_Dialect, Hlo_ComparisonDirection, "comparison_direction">;
def Hlo_ComparisonTypeAttr : EnumAttr<Stablehlo_Dialect, Hlo_ComparisonType, "comparison_type">;
def Hlo_FftTypeAttr : EnumAttr<Stablehlo_Dialect, Hlo_FftType, "fft_type">;
def Hlo_PrecisionAttr : EnumAttr<Stablehlo_Dialect, Hlo_Precision, "precision">;
def Hlo_RngAlgorithmAttr : EnumAttr<Stablehlo_Dialect, Hlo_RngAlgorithm, "rng_algorithm">;
def Hlo_RngDistributionAttr : EnumAttr<Stablehlo_Dialect, Hlo_RngDistribution, "rng_distribution">;
def Hlo_TransposeAttr : EnumAttr<Stablehlo_Dialect, Hlo_Transpose, "transpose">;
def Hlo_ResultAccuracyModeAttr
    : EnumAttr<Stablehlo_Dialect, Hlo_ResultAccuracyMode, "result_accuracy_mode"> {
  let assemblyFormat = "`<` $value `>`";
}

def Hlo_PrecisionConfig : TypedArrayAttrBase<Hlo_PrecisionAttr, "a list of precisions">;

class Hlo_Attr<string name, string keyword, string text, list<Trait> traits = []>
    : AttrDef<Stablehlo_Dialect, name, traits> {
  let mnemonic = keyword;
  let summary = text;
}

def Hlo_TypeExtensions : Hlo_Attr<"TypeExtensions", "bounds", "upper bounds of dynamic extents",
                                  [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let parameters = (ins Hlo_Dims:$bounds);
  let hasCustomAssemblyFormat = 1;
}

def Hlo_ResultAccuracy : Hlo_Attr<"ResultAccuracy", "result_accuracy", "a requested accuracy"> {
  let parameters = (ins APFloatParameter<"">:$atol, APFloatParameter<"">:$rtol, "int64_t":$ulps,
                        Hlo_ResultAccuracyModeAttr:$mode);
  let builders = [AttrBuilder<(ins CArg<"ResultAccuracyMode",
                                        "ResultAccuracyMode::DEFAULT">:$mode), [{
    return $_get($_ctxt, ::llvm::APFloat(0.0), ::llvm::APFloat(0.0), 0,
                 ResultAccuracyModeAttr::get($_ctxt, mode));
  }]>];
  let constBuilderCall = "::tenon::stablehlo::ResultAccuracyAttr::get($_builder.getContext(), $0)";
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Hlo_GatherDimensionNumbers
    : Hlo_Attr<"GatherDimensionNumbers", "gather", "the dimension numbers of a gather"> {
  let parameters = (ins Hlo_Dims:$offsetDims, Hlo_Dims:$collapsedSliceDims,
                        Hlo_Dims:$operandBatchingDims, Hlo_Dims:$startIndicesBatchingDims,
                        Hlo_Dims:$startIndexMap, "int64_t":$indexVectorDim);
  let hasCustomAssemblyFormat = 1;
}

def Hlo_ScatterDimensionNumbers
    : Hlo_Attr<"ScatterDimensionNumbers", "scatter", "the dimension numbers of a scatter"> {
  let parameters = (ins Hlo_Dims:$updateWindowDims, Hlo_Dims:$insertedWindowDims,
                        Hlo_Dims:$inputBatchingDims, Hlo_Dims:$scatterIndicesBatchingDims,
                        Hlo_Dims:$scatterDimsToOperandDims, "int64_t":$indexVectorDim);
  let hasCustomAssemblyFormat = 1;
}

def Hlo_DotDimensionNumbers
    : Hlo_Attr<"DotDimensionNumbers", "dot", "the dimension numbers of a product"> {
  let parameters = (ins Hlo_Dims:$lhsBatchingDimensions, Hlo_Dims:$rhsBatchingDimensions,
                        Hlo_Dims:$lhsContractingDimensions, Hlo_Dims:$rhsContractingDimensions);
  let hasCustomAssemblyFormat = 1;
}

def Hlo_DotAlgorithm : Hlo_Attr<"DotAlgorithm", "dot_algorithm", "the arithmetic of a product"> {
  let parameters = (ins "::mlir::Type":$lhs_precision_type, "::mlir::Type":$rhs_precision_type,
                        "::mlir::Type":$accumulation_type, "int64_t":$lhs_component_count,
                        "int64_t":$rhs_component_count, "int64_t":$num_primitive_operations,
                        "bool":$allow_imprecise_accumulation);
  let assemblyFormat = "`<` struct(params) `>`";
}

// `scale_idx`, `zero_idx` and `idx` count all the operands of the product. A list is empty, or has
// an entry for each dimension.
def Hlo_TensorBlockScalingConfig : Hlo_Attr<"TensorBlockScalingConfig",
    "tensor_block_scaling_config", "the blocks of a factor that share a scale and a zero point"> {
  let parameters = (ins "int64_t":$scale_idx, "std::optional<int64_t>":$zero_idx,
                        Hlo_Dims:$strides, Hlo_Dims:$steps, Hlo_Dims:$block_sizes);
  let hasCustomAssemblyFormat = 1;
}

def Hlo_TensorSparsityConfig : Hlo_Attr<"TensorSparsityConfig", "tensor_sparsity_config",
                                        "a factor that stores one element of each group"> {
  let parameters = (ins "int64_t":$num_non_zero, "int64_t":$block_size, "int64_t":$dimension,
                        "int64_t":$stride, "int64_t":$idx);
  let assemblyFormat = "`<` struct(params) `>`";
}

class Hlo_FactorConfigs<string name, string keyword, string text> : Hlo_Attr<name, keyword, text> {
  defvar side = OptionalParameter<"Tensor" # name # "Attr">;
  let parameters = (ins side:$lhs, side:$rhs);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Hlo_BlockScalingConfig
    : Hlo_FactorConfigs<"BlockScalingConfig", "block_scaling_config", "the scales of a product">;
def Hlo_SparsityConfig
    : Hlo_FactorConfigs<"SparsityConfig", "sparsity_config", "the sparsity of a product">;

def Hlo_ConvDimensionNumbers
    : Hlo_Attr<"ConvDimensionNumbers", "conv", "the dimension numbers of a convolution"> {
  let parameters = (ins
    "int64_t":$inputBatchDimension, "int64_t":$inputFeatureDimension,
    Hlo_Dims:$inputSpatialDimensions,
    "int64_t":$kernelInputFeatureDimension, "int64_t":$kernelOutputFeatureDimension,
    Hlo_Dims:$kernelSpatialDimensions,
    "int64_t":$outputBatchDimension, "int64_t":$outputFeatureDimension,
    Hlo_Dims:$outputSpatialDimensions);
  let hasCustomAssemblyFormat = 1;
}

def Hlo_OutputOperandAlias
    : Hlo_Attr<"OutputOperandAlias", "output_operand_alias", "a result that reuses an operand"> {
  let parameters = (ins Hlo_Dims:$outputTupleIndices, "int64_t":$operandIndex,
                        Hlo_Dims:$operandTupleIndices);
  let hasCustomAssemblyFormat = 1;
}

def Hlo_ChannelHandle : Hlo_Attr<"ChannelHandle", "channel_handle", "a communication channel"> {
  let parameters = (ins "int64_t":$handle, "int64_t":$type);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Hlo_SubAxisInfo : Hlo_Attr<"SubAxisInfo", "sub_axis_info", "a factor of a mesh axis"> {
  let parameters = (ins "int64_t":$pre_size, "int64_t":$size);
  let assemblyFormat = "`(` $pre_size `)` `` $size";
}

def Hlo_AxisRef : Hlo_Attr<"AxisRef", "axis_ref", "a mesh axis, or a factor of one"> {
  let parameters = (ins StringRefParameter<>:$name,
                        OptionalParameter<"SubAxisInfoAttr">:$sub_axis_info);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Hlo_MeshAxis : Hlo_Attr<"MeshAxis", "mesh_axis", "a named axis of a device mesh"> {
  let parameters = (ins StringRefParameter<>:$name, "int64_t":$size);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Hlo_Mesh : Hlo_Attr<"Mesh", "mesh", "a grid of devices"> {
  let parameters = (ins OptionalArrayRefParameter<"MeshAxisAttr">:$axes,
                        OptionalParameter<"::mlir::DenseIntElementsAttr">:$device_ids);
  let assemblyFormat = [{
    `<` `axes` `` `=` `` `[` (`]`) : ($axes^ `]`)? (`,` `device_ids` `` `=` `` $device_ids^)? `>`
  }];
}

def Hlo_ReplicaGroupMeshAxes : Hlo_Attr<"ReplicaGroupMeshAxes", "replica_group_mesh_axes",
                                        "replica groups given as axes of a mesh"> {
  let parameters = (ins "::mlir::Attribute":$mesh, "::mlir::ArrayAttr":$axes);
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif
