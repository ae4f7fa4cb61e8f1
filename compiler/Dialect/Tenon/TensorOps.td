#ifndef TENON_TENSOR_OPS
#define TENON_TENSOR_OPS

include "Dialect/Tenon/Base.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"

def Tenon_ConstantOp : Tenon_Op<"constant", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor that is stored in the library";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "attr-dict $value";
}

def Tenon_ReshapeOp : Tenon_Op<"reshape", [Pure]> {
  let summary = "The same bytes as a tensor of another shape or element type";
  let arguments = (ins AnyRankedTensor:$input);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

#endif // TENON_TENSOR_OPS
