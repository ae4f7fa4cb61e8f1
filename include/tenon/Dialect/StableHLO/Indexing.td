// Ops that read or write at positions that are data.

#ifndef TENON_STABLEHLO_INDEXING
#define TENON_STABLEHLO_INDEXING

include "tenon/Dialect/StableHLO/Attributes.td"

def Hlo_DynamicSliceOp : Hlo_Op<"dynamic_slice", "Reads a box; its start is clamped to fit",
                                [Hlo_Pure, Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, Variadic<Hlo_IntScalar>:$start_indices,
                       DenseI64ArrayAttr:$slice_sizes);
  let results = (outs Hlo_Tensor:$result);
  let assemblyFormat =
      "$operand `,` custom<LeadingOperands>($start_indices) `sizes` `=` $slice_sizes" # signature;
  let hasFolder = 1;
}

def Hlo_DynamicUpdateSliceOp : Hlo_Op<"dynamic_update_slice",
    "Replaces a box; its start is clamped to fit", [Hlo_Pure, Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, Hlo_Tensor:$update,
                       Variadic<Hlo_IntScalar>:$start_indices);
  let results = (outs Hlo_Tensor:$result);
  let assemblyFormat = "operands" # signature;
  let hasFolder = 1;
}

def Hlo_GatherOp
    : Hlo_Op<"gather", "Reads many boxes; each start is clamped to fit", [Hlo_Pure, Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, Hlo_IntTensor:$start_indices,
                       Hlo_GatherDimensionNumbers:$dimension_numbers,
                       DenseI64ArrayAttr:$slice_sizes, Hlo_Flag<>:$indices_are_sorted);
  let results = (outs Hlo_Tensor:$result);
}

def Hlo_DynamicGatherOp
    : Hlo_Op<"dynamic_gather", "A gather of computed sizes", [NoMemoryEffect, Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, Hlo_IntTensor:$start_indices,
                       Hlo_TensorOf<Integers, 1>:$slice_sizes,
                       Hlo_GatherDimensionNumbers:$dimension_numbers,
                       Hlo_Flag<>:$indices_are_sorted);
  let results = (outs Hlo_Tensor:$result);
}

// Not speculatable: it is undefined where the promises about the indices do not hold.
def Hlo_ScatterOp : Hlo_Op<"scatter", "Combines updates into many boxes; those outside are skipped",
    [SameVariadicOperandSize, SingleBlock, RecursiveMemoryEffects, Hlo_Infers<>]> {
  let arguments = (ins Variadic<Hlo_Tensor>:$inputs,
                       Hlo_TensorOf<Integers # [IndexKind]>:$scatter_indices,
                       Variadic<Hlo_Tensor>:$updates,
                       Hlo_ScatterDimensionNumbers:$scatter_dimension_numbers,
                       Hlo_Flag<>:$indices_are_sorted, Hlo_Flag<>:$unique_indices);
  let results = (outs Variadic<Hlo_Tensor>);
  let regions = (region SizedRegion<1>:$update_computation);
}

def Hlo_TorchIndexSelectOp : Hlo_Op<"torch_index_select",
    "A gather along one dimension (deprecated)", [Hlo_Pure, Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, Hlo_IntTensor:$index, Hlo_I64Attr:$dim,
                       Hlo_I64Attr:$batch_dims);
  let results = (outs Hlo_Tensor:$result);
}

#endif
