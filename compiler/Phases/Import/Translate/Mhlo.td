// The ops of MHLO that XLA leaves when it converts HLO, since StableHLO has none like them.

include "mlir/IR/OpBase.td"

def Mhlo_Dialect : Dialect {
  let name = "mhlo";
  let cppNamespace = "::tenon::mhlo";
  let extraClassDeclaration = [{
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &parser,
                                     ::mlir::Type type) const override;
  }];
}

class Mhlo_UnaryOp<string mnemonic>
    : Op<Mhlo_Dialect, mnemonic, [AllTypesMatch<["operand", "result"]>]> {
  let arguments = (ins AnyType:$operand);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$operand attr-dict `:` type($result)";
}

def Mhlo_AcosOp : Mhlo_UnaryOp<"acos">;
def Mhlo_AcoshOp : Mhlo_UnaryOp<"acosh">;
def Mhlo_AsinOp : Mhlo_UnaryOp<"asin">;
def Mhlo_AsinhOp : Mhlo_UnaryOp<"asinh">;
def Mhlo_AtanhOp : Mhlo_UnaryOp<"atanh">;
def Mhlo_CopyOp : Mhlo_UnaryOp<"copy">;
def Mhlo_CoshOp : Mhlo_UnaryOp<"cosh">;
def Mhlo_ErfOp : Mhlo_UnaryOp<"erf">;
def Mhlo_SinhOp : Mhlo_UnaryOp<"sinh">;

def Mhlo_TopKOp : Op<Mhlo_Dialect, "topk"> {
  let arguments = (ins AnyRankedTensor:$operand, I64Attr:$k,
                       DefaultValuedOptionalAttr<BoolAttr, "true">:$largest,
                       DefaultValuedOptionalAttr<BoolAttr, "true">:$is_stable);
  let results = (outs AnyRankedTensor:$values, AnyRankedTensor:$indices);
  let assemblyFormat = [{
    `(` $operand `,` `k` `=` $k (`,` `largest` `=` $largest^)? `)` attr-dict `:` type($operand)
    `->` `(` type($values) `,` type($indices) `)`
  }];
}
