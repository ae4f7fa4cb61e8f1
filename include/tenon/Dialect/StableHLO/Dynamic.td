// Ops that read extents, or take them as operands.

#ifndef TENON_STABLEHLO_DYNAMIC
#define TENON_STABLEHLO_DYNAMIC

include "tenon/Dialect/StableHLO/Attributes.td"

// None of these can be speculated: a wrong extent among the operands is undefined behaviour.
class Hlo_DynamicOp<string mnemonic, string text, Type type = Hlo_Tensor>
    : Hlo_Op<mnemonic, text, [NoMemoryEffect]> {
  let results = (outs type:$result);
  let assemblyFormat = "operands" # signature;
  let hasVerifier = 1;
}

def Hlo_DynamicIotaOp : Hlo_DynamicOp<"dynamic_iota", "An iota of a computed shape"> {
  let arguments = (ins Hlo_ShapeTensor:$output_shape, Hlo_I64Attr:$iota_dimension);
  let assemblyFormat = "$output_shape `,` `dim` `=` $iota_dimension" # signature;
}

def Hlo_DynamicBroadcastInDimOp
    : Hlo_DynamicOp<"dynamic_broadcast_in_dim", "A broadcast to a computed shape", Hlo_AnyTensor> {
  let arguments = (ins Hlo_AnyTensor:$operand, Hlo_ShapeTensor:$output_dimensions,
                       DenseI64ArrayAttr:$broadcast_dimensions,
                       OptionalAttr<DenseI64ArrayAttr>:$known_expanding_dimensions,
                       OptionalAttr<DenseI64ArrayAttr>:$known_nonexpanding_dimensions);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$operand, "::mlir::Value":$shape,
                   "::mlir::DenseI64ArrayAttr":$dimensions), [{
      build($_builder, $_state, type, operand, shape, dimensions, nullptr, nullptr);
    }]>
  ];
  let assemblyFormat =
      "$operand `,` $output_dimensions `,` `dims` `=` $broadcast_dimensions" # signature;
}

def Hlo_DynamicReshapeOp
    : Hlo_DynamicOp<"dynamic_reshape", "A reshape to a computed shape", Hlo_AnyTensor> {
  let arguments = (ins Hlo_AnyTensor:$operand, Hlo_ShapeTensor:$output_shape);
}

def Hlo_DynamicPadOp : Hlo_DynamicOp<"dynamic_pad", "A pad by computed amounts"> {
  let arguments = (ins Hlo_Tensor:$operand, Hlo_Scalar:$padding_value,
                       Hlo_ShapeTensor:$edge_padding_low, Hlo_ShapeTensor:$edge_padding_high,
                       Hlo_ShapeTensor:$interior_padding);
}

def Hlo_RealDynamicSliceOp : Hlo_DynamicOp<"real_dynamic_slice", "A slice of computed ranges"> {
  let arguments = (ins Hlo_Tensor:$operand, Hlo_ShapeTensor:$start_indices,
                       Hlo_ShapeTensor:$limit_indices, Hlo_ShapeTensor:$strides);
}

def Hlo_GetDimensionSizeOp : Hlo_Op<"get_dimension_size", "Reads an extent", [Pure, Hlo_Infers<>]> {
  let arguments = (ins Hlo_AnyTensor:$operand, Hlo_I64Attr:$dimension);
  let results = (outs Hlo_ScalarOf<I32>:$result);
  let assemblyFormat = "$operand `,` `dim` `=` $dimension" # signature;
  let hasFolder = 1;
}

def Hlo_SetDimensionSizeOp
    : Hlo_Op<"set_dimension_size", "Sets a bounded extent", [NoMemoryEffect, Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, Hlo_ScalarOf<I32>:$size, Hlo_I64Attr:$dimension);
  let results = (outs Hlo_Tensor:$result);
  let assemblyFormat = "$operand `,` $size `,` `dim` `=` $dimension" # signature;
}

#endif
