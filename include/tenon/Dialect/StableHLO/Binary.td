// Element ops of two and three operands.

#ifndef TENON_STABLEHLO_BINARY
#define TENON_STABLEHLO_BINARY

include "tenon/Dialect/StableHLO/Attributes.td"

class Hlo_BinaryOp<string mnemonic, string text, Type type, list<Trait> traits = [Hlo_SameType]>
    : Hlo_Op<mnemonic, text, [Hlo_ElementOp, Hlo_Pure] # traits> {
  let arguments = (ins type:$lhs, type:$rhs);
  let results = (outs type:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs attr-dict `:` custom<SameType>(type($lhs), type($rhs), type($result))
  }];
}

class Hlo_CommutativeOp<string mnemonic, string text, Type type>
    : Hlo_BinaryOp<mnemonic, text, type, [Commutative, Hlo_SameType]>;

def Hlo_AddOp
    : Hlo_BinaryOp<"add", "Sum, or logical or", Hlo_AnyTensor, [Commutative, Hlo_SameType]> {
  let hasVerifier = 1;
}
def Hlo_MulOp : Hlo_CommutativeOp<"multiply", "Product, or logical and", Hlo_Tensor>;
def Hlo_MaxOp : Hlo_CommutativeOp<"maximum", "The larger operand, or NaN", Hlo_Tensor>;
def Hlo_MinOp : Hlo_CommutativeOp<"minimum", "The smaller operand, or NaN", Hlo_Tensor>;
def Hlo_AndOp : Hlo_CommutativeOp<"and", "Bitwise and", Hlo_BitsTensor>;
def Hlo_OrOp : Hlo_CommutativeOp<"or", "Bitwise or", Hlo_BitsTensor>;
def Hlo_XorOp : Hlo_CommutativeOp<"xor", "Bitwise exclusive or", Hlo_BitsTensor>;

def Hlo_SubtractOp : Hlo_BinaryOp<"subtract", "Difference", Hlo_NumberTensor>;
def Hlo_DivOp : Hlo_BinaryOp<"divide", "Quotient", Hlo_NumberTensor>;
def Hlo_RemOp : Hlo_BinaryOp<"remainder", "Remainder, with the sign of lhs", Hlo_NumberTensor>;
def Hlo_PowOp : Hlo_BinaryOp<"power", "lhs raised to rhs", Hlo_NumberTensor>;
def Hlo_Atan2Op : Hlo_BinaryOp<"atan2", "The angle of the point (rhs, lhs)", Hlo_InexactTensor>;

def Hlo_ShiftLeftOp : Hlo_BinaryOp<"shift_left", "Shifts left", Hlo_IntTensor>;
def Hlo_ShiftRightArithmeticOp
    : Hlo_BinaryOp<"shift_right_arithmetic", "Shifts right, copying the top bit", Hlo_IntTensor>;
def Hlo_ShiftRightLogicalOp
    : Hlo_BinaryOp<"shift_right_logical", "Shifts right, filling with zeros", Hlo_IntTensor>;

def Hlo_ComplexOp : Hlo_BinaryOp<"complex", "lhs + i rhs", Hlo_FloatTensor, [Hlo_Infers<>]> {
  let results = (outs Hlo_TensorOf<[Cplx]>:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs attr-dict `:` custom<ComplexType>(type($lhs), type($rhs), type($result))
  }];
}

// compare_type is not held to the element type (C3): released portable artifacts break that rule.
def Hlo_CompareOp
    : Hlo_Op<"compare", "Tests a relation", [Hlo_ElementOp, Hlo_Pure, Hlo_Predicate]> {
  let arguments = (ins Hlo_Tensor:$lhs, Hlo_Tensor:$rhs,
                       Hlo_ComparisonDirectionAttr:$comparison_direction,
                       OptionalAttr<Hlo_ComparisonTypeAttr>:$compare_type);
  let results = (outs Hlo_BoolTensor:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$lhs, "::mlir::Value":$rhs,
                                 "ComparisonDirection":$direction,
                                 CArg<"ComparisonType", "ComparisonType::NOTYPE">:$type)>];
  let assemblyFormat =
      "`` $comparison_direction `,` $lhs `,` $rhs (`,` `` $compare_type^)?" # signature;
}

def Hlo_SelectOp : Hlo_Op<"select", "Chooses by a predicate, which may have rank 0",
                          [Hlo_ElementOp, Hlo_Pure, Hlo_Infers<"Baseline">]> {
  let arguments = (ins Hlo_BoolTensor:$pred, Hlo_Tensor:$on_true, Hlo_Tensor:$on_false);
  let results = (outs Hlo_Tensor:$result);
  let assemblyFormat = [{
    operands attr-dict `:`
    custom<SelectType>(type($pred), type($on_true), type($on_false), type($result))
  }];
  let hasFolder = 1;
}

def Hlo_FmaOp : Hlo_Op<"fma", "a * b + c, rounded once", [Hlo_ElementOp, Hlo_Pure, Hlo_SameType]> {
  let arguments = (ins Hlo_FloatTensor:$a, Hlo_FloatTensor:$b, Hlo_FloatTensor:$c);
  let results = (outs Hlo_FloatTensor:$result);
  let assemblyFormat =
      "operands attr-dict `:` custom<SameType>(type($a), type($b), type($c), type($result))";
}

def Hlo_ClampOp : Hlo_Op<"clamp", "Limits to a range, whose ends may have rank 0",
                         [Hlo_ElementOp, Hlo_Pure, Hlo_Infers<"Baseline">]> {
  let arguments = (ins Hlo_Tensor:$min, Hlo_Tensor:$operand, Hlo_Tensor:$max);
  let results = (outs Hlo_Tensor:$result);
  let assemblyFormat = [{
    operands attr-dict `:` custom<SameType>(type($min), type($operand), type($max), type($result))
  }];
}

#endif
