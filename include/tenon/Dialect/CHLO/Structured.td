// Ops that work on whole tensors.

#ifndef TENON_CHLO_STRUCTURED
#define TENON_CHLO_STRUCTURED

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "tenon/Dialect/CHLO/Base.td"

def Chlo_ConstantOp : Chlo_Op<"constant", "A literal", [Pure, AllTypesMatch<["value", "output"]>]> {
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Hlo_Tensor:$output);
  let assemblyFormat = "attr-dict $value";
}

def Chlo_ConstantLikeOp
    : Chlo_Op<"constant_like", "One number in the operand's shape", [Hlo_Pure, Hlo_Infers<>]> {
  let arguments = (ins TypedAttrInterface:$value, Chlo_Tensor:$operand);
  let results = (outs Chlo_Tensor:$result);
}

def Chlo_TopKOp : Chlo_Op<"top_k", "The k largest elements of each row, and their indices",
                          [Hlo_Pure, Hlo_Infers<>]> {
  let arguments = (ins Chlo_Tensor:$operand, Hlo_I64Attr:$k, Hlo_Flag<"true">:$is_stable);
  let results = (outs Chlo_Tensor:$values, Chlo_IntTensor:$indices);
  let assemblyFormat = [{
    `(` $operand `,` `k` `=` $k (`,` `is_stable` `=` $is_stable^)? `)` attr-dict `:`
    type($operand) `->` `(` type($values) `,` type($indices) `)`
  }];
}

def Chlo_RaggedDotOp : Chlo_Op<"ragged_dot", "A product with one dimension cut into groups",
                               [Hlo_Pure, Hlo_Infers<"Shape">]> {
  let description = [{
    What a group does depends on the role of the ragged dimension of `lhs`:

    | Ragged | lhs | rhs | group_sizes | result |
    |---|---|---|---|---|
    | free | `[b, m, k]` | `[g, b, k, n]` | `[b, g]` or `[g]` | `[b, m, n]` |
    | contracting | `[b, m, k]` | `[b, k, n]` | `[b, g]` or `[g]` | `[g, b, m, n]` |
    | batch | `[b, m, k]` | `[b, k, n]` | `[g]` | `[b, m, n]` |
  }];
  let arguments = (ins
    Chlo_Tensor:$lhs, Chlo_Tensor:$rhs, Chlo_IntTensor:$group_sizes,
    Chlo_RaggedDotDimensionNumbers:$ragged_dot_dimension_numbers,
    OptionalAttr<TypedArrayAttrBase<Chlo_PrecisionAttr, "a list of precisions">>:$precision_config);
  let results = (outs Chlo_Tensor:$result);
}

def Chlo_ScanOp : Chlo_Op<"scan", "Runs the body on each slice along a dimension, with carries", [
    AttrSizedOperandSegments, AttrSizedResultSegments, IsolatedFromAbove, Hlo_PureBody]> {
  let arguments = (ins Variadic<Hlo_Tensor>:$inputs, Variadic<Hlo_Tensor>:$inits,
                       Hlo_I64Attr:$dimension,
                       OptionalAttr<ConfinedAttr<Hlo_I64Attr, [IntNonNegative]>>:$scan_dim_size,
                       Hlo_Flag<>:$is_reverse, OptionalAttr<BoolAttr>:$is_associative);
  let results = (outs Variadic<Hlo_Tensor>:$outputs, Variadic<Hlo_Tensor>:$carries);
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

#endif
