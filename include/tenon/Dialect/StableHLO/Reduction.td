// Ops that apply a region to elements.

#ifndef TENON_STABLEHLO_REDUCTION
#define TENON_STABLEHLO_REDUCTION

include "tenon/Dialect/StableHLO/Attributes.td"

def Hlo_ReduceOp : Hlo_Op<"reduce", "Combines the elements along some dimensions",
                          [SameVariadicOperandSize, Hlo_PureBody, Hlo_Infers<>]> {
  let description = [{
    The body may work in wider types than the inputs have, and the results have the body's types.
    A builder that is given no result types takes the inputs' element types.
  }];
  let arguments = (ins Variadic<Hlo_Tensor>:$inputs, Variadic<Hlo_Tensor>:$init_values,
                       DenseI64ArrayAttr:$dimensions);
  let results = (outs Variadic<Hlo_Tensor>);
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
}

def Hlo_ReduceWindowOp : Hlo_Op<"reduce_window", "Combines the elements of each sliding window",
                                [SameVariadicOperandSize, Hlo_PureBody, Hlo_Infers<>]> {
  let arguments = (ins Variadic<Hlo_Tensor>:$inputs, Variadic<Hlo_Tensor>:$init_values,
                       DenseI64ArrayAttr:$window_dimensions,
                       OptionalAttr<DenseI64ArrayAttr>:$window_strides,
                       OptionalAttr<DenseI64ArrayAttr>:$base_dilations,
                       OptionalAttr<DenseI64ArrayAttr>:$window_dilations,
                       OptionalAttr<I64ElementsAttr>:$padding);
  let results = (outs Variadic<Hlo_Tensor>);
  let regions = (region SizedRegion<1>:$body);
}

def Hlo_SelectAndScatterOp : Hlo_Op<"select_and_scatter",
    "Sends each source element to the chosen position of its window",
    [Hlo_PureBody, Hlo_Infers<>]> {
  let arguments = (ins Hlo_Tensor:$operand, Hlo_Tensor:$source, Hlo_Scalar:$init_value,
                       OptionalAttr<DenseI64ArrayAttr>:$window_dimensions,
                       OptionalAttr<DenseI64ArrayAttr>:$window_strides,
                       OptionalAttr<I64ElementsAttr>:$padding);
  let results = (outs Hlo_Tensor:$result);
  let regions = (region SizedRegion<1>:$select, SizedRegion<1>:$scatter);
}

def Hlo_SortOp
    : Hlo_Op<"sort", "Sorts tensors together along a dimension", [Hlo_PureBody, Hlo_Infers<>]> {
  let arguments = (ins Variadic<Hlo_Tensor>:$inputs,
                       DefaultValuedOptionalAttr<Hlo_I64Attr, "-1">:$dimension,
                       Hlo_Flag<>:$is_stable);
  let results = (outs Variadic<Hlo_Tensor>);
  let regions = (region SizedRegion<1>:$comparator);
}

def Hlo_MapOp : Hlo_Op<"map", "Applies a region at each index (deprecated)", [Hlo_PureBody]> {
  let arguments = (ins Variadic<Hlo_Tensor>:$inputs, DenseI64ArrayAttr:$dimensions);
  let results = (outs Hlo_Tensor:$result);
  let regions = (region SizedRegion<1>:$computation);
  let hasVerifier = 1;
}

#endif
