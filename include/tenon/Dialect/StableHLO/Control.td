// Control flow, tuples and ordering. Regions may use values from above.

#ifndef TENON_STABLEHLO_CONTROL
#define TENON_STABLEHLO_CONTROL

include "mlir/IR/OpAsmInterface.td"
include "tenon/Dialect/StableHLO/Attributes.td"

def Hlo_ReturnOp : Hlo_Op<"return", "Ends a region or a function", [Pure, Terminator]> {
  let arguments = (ins Variadic<Hlo_Value>:$results);
  let assemblyFormat = "$results attr-dict (`:` type($results)^)?";
  let hasVerifier = 1;
}

class Hlo_BranchOp<string mnemonic, string text>
    : Hlo_Op<mnemonic, text, [SingleBlock, RecursiveMemoryEffects, RecursivelySpeculatable]> {
  let results = (outs Variadic<Hlo_Value>);
  let hasVerifier = 1;
}

def Hlo_IfOp : Hlo_BranchOp<"if", "Runs one of two regions"> {
  let arguments = (ins Hlo_TensorOf<[Bool], 0>:$pred);
  let regions = (region SizedRegion<1>:$true_branch, SizedRegion<1>:$false_branch);
}

def Hlo_CaseOp : Hlo_BranchOp<"case", "Runs one region; the last, for an index out of range"> {
  let arguments = (ins Hlo_ScalarOf<I32>:$index);
  let regions = (region VariadicRegion<SizedRegion<1>>:$branches);
}

// Not speculatable: it may never end.
def Hlo_WhileOp : Hlo_Op<"while", "Runs the body for as long as the condition holds", [
    SingleBlock, RecursiveMemoryEffects, Hlo_Infers<>,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let arguments = (ins Variadic<Hlo_Value>:$operand);
  let results = (outs Variadic<Hlo_Value>);
  let regions = (region SizedRegion<1>:$cond, SizedRegion<1>:$body);
  // The pretty form cannot spell every loop, so the dialect chooses the printer.
  let extraClassDeclaration = [{
    static ::mlir::ParseResult parse(::mlir::OpAsmParser &parser, ::mlir::OperationState &state);
  }];
  let hasVerifier = 1;
}

def Hlo_TupleOp : Hlo_Op<"tuple", "Groups values", [Pure, Hlo_Infers<>]> {
  let arguments = (ins Variadic<Hlo_Value>:$val);
  let results = (outs Hlo_Value:$result);
  let assemblyFormat = "$val attr-dict `:` custom<TupleType>(type($val), type($result))";
}

def Hlo_GetTupleElementOp
    : Hlo_Op<"get_tuple_element", "Takes a value out of a tuple", [Pure, Hlo_Infers<>]> {
  let arguments = (ins Type<And<[AnyTuple.predicate, Hlo_Value.predicate]>, "a tuple of values",
                            "::mlir::TupleType">:$operand, I32Attr:$index);
  let results = (outs Hlo_Value:$result);
  let assemblyFormat = "$operand `[` $index `]`" # signature;
  let hasFolder = 1;
}

def Hlo_OptimizationBarrierOp : Hlo_Op<"optimization_barrier",
    "Returns its operands, and keeps rewrites from looking through", [Pure, Hlo_Infers<>]> {
  let arguments = (ins Variadic<AnyTypeOf<[Hlo_Tensor, Hlo_Token]>>:$operand);
  let results = (outs Variadic<AnyTypeOf<[Hlo_Tensor, Hlo_Token]>>:$result);
  let assemblyFormat = [{
    attr-dict ($operand^ `:` custom<PairedTypes>(type($operand), type($result))) : (`(` `)`)?
  }];
}

def Hlo_AfterAllOp : Hlo_Op<"after_all", "A token that follows all of its operands", [Pure]> {
  let arguments = (ins Variadic<Hlo_Token>:$inputs);
  let results = (outs Hlo_Token:$result);
  let assemblyFormat = [{
    $inputs attr-dict `:` custom<TokenTypes>(ref($inputs), type($inputs), type($result))
  }];
}

def Hlo_CreateTokenOp
    : Hlo_Op<"create_token", "A token that follows nothing (deprecated)", [Pure]> {
  let results = (outs Hlo_Token:$output);
  let assemblyFormat = "attr-dict `:` qualified(type($output))";
}

#endif
