// Ops that make a tensor, or move its elements by a pattern that attributes fix.

#ifndef TENON_STABLEHLO_SHAPE
#define TENON_STABLEHLO_SHAPE

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpAsmInterface.td"
include "tenon/Dialect/StableHLO/Attributes.td"

def Hlo_ConstantOp : Hlo_Op<"constant", "A dense or dense_resource value", [
    ConstantLike, Pure, DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let description = "The value of a quantized constant holds the stored integers.";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Hlo_AnyTensor:$output);
  let builders = [
    // From an elements attribute, or from one number, which makes a tensor of rank 0.
    OpBuilder<(ins "::mlir::Attribute":$value)>
  ];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Hlo_IotaOp : Hlo_Op<"iota", "Each element's index along a dimension", [Pure]> {
  let arguments = (ins Hlo_I64Attr:$iota_dimension);
  let results = (outs Hlo_NumberTensor:$output);
  let assemblyFormat = "`dim` `=` $iota_dimension attr-dict `:` type($output)";
  let hasVerifier = 1;
}

class Hlo_ShapeOp<string mnemonic, string text, Type type, list<Trait> traits = []>
    : Hlo_Op<mnemonic, text, [Hlo_Pure] # traits> {
  let results = (outs type:$result);
  let hasFolder = 1;
}

def Hlo_BroadcastOp : Hlo_ShapeOp<"broadcast", "Repeats along new leading dimensions (deprecated)",
                                  Hlo_Tensor, [Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, DenseI64ArrayAttr:$broadcast_sizes);
  let assemblyFormat = "$operand `,` `sizes` `=` $broadcast_sizes" # signature;
}

def Hlo_BroadcastInDimOp
    : Hlo_ShapeOp<"broadcast_in_dim", "Repeats along new and unit dimensions", Hlo_AnyTensor> {
  let arguments = (ins Hlo_AnyTensor:$operand, DenseI64ArrayAttr:$broadcast_dimensions);
  let assemblyFormat = "$operand `,` `dims` `=` $broadcast_dimensions" # signature;
  let hasVerifier = 1;
}

def Hlo_ReshapeOp : Hlo_ShapeOp<"reshape", "Regroups elements in row-major order", Hlo_AnyTensor> {
  let arguments = (ins Hlo_AnyTensor:$operand);
  let assemblyFormat = "operands" # signature;
  let hasVerifier = 1;
}

def Hlo_TransposeOp
    : Hlo_ShapeOp<"transpose", "Permutes dimensions", Hlo_AnyTensor, [Hlo_Infers<>]> {
  let arguments = (ins Hlo_AnyTensor:$operand, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$operand `,` `dims` `=` $permutation" # signature;
}

def Hlo_ReverseOp : Hlo_ShapeOp<"reverse", "Mirrors dimensions", Hlo_Tensor, [Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, DenseI64ArrayAttr:$dimensions);
  let assemblyFormat = [{
    $operand `,` `dims` `=` $dimensions attr-dict `:`
    custom<SameType>(type($operand), type($result))
  }];
}

def Hlo_SliceOp : Hlo_ShapeOp<"slice", "Takes a strided box", Hlo_Tensor, [Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, DenseI64ArrayAttr:$start_indices,
                       DenseI64ArrayAttr:$limit_indices, DenseI64ArrayAttr:$strides);
  let assemblyFormat =
      "$operand custom<Ranges>($start_indices, $limit_indices, $strides)" # signature;
}

def Hlo_PadOp : Hlo_ShapeOp<"pad", "Adds elements around and between; negative edges remove",
                            Hlo_Tensor, [Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, Hlo_Scalar:$padding_value,
                       DenseI64ArrayAttr:$edge_padding_low, DenseI64ArrayAttr:$edge_padding_high,
                       DenseI64ArrayAttr:$interior_padding);
  let assemblyFormat = [{
    $operand `,` $padding_value `,` `low` `=` $edge_padding_low `,` `high` `=` $edge_padding_high
    `,` `interior` `=` $interior_padding
  }] # signature;
}

def Hlo_ConcatenateOp
    : Hlo_ShapeOp<"concatenate", "Joins along a dimension", Hlo_Tensor, [Hlo_Infers<>]> {
  let arguments = (ins Variadic<Hlo_Tensor>:$inputs, Hlo_I64Attr:$dimension);
  let assemblyFormat = "custom<LeadingOperands>($inputs) `dim` `=` $dimension" # signature;
}

#endif
