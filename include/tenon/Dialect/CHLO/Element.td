// Element ops.

#ifndef TENON_CHLO_ELEMENT
#define TENON_CHLO_ELEMENT

include "tenon/Dialect/CHLO/Base.td"

class Chlo_UnaryOp<string mnemonic, string text, Type type = Chlo_FloatOrComplexTensor>
    : Chlo_Op<mnemonic, text, [Hlo_ElementOp, Hlo_Pure, Hlo_SameType]> {
  let arguments = (ins type:$operand);
  let results = (outs type:$result);
  let assemblyFormat = "$operand attr-dict `:` type($operand) `->` type($result)";
}

def Chlo_AcosOp : Chlo_UnaryOp<"acos", "Inverse cosine">;
def Chlo_AcoshOp : Chlo_UnaryOp<"acosh", "Inverse hyperbolic cosine">;
def Chlo_AsinOp : Chlo_UnaryOp<"asin", "Inverse sine">;
def Chlo_AsinhOp : Chlo_UnaryOp<"asinh", "Inverse hyperbolic sine">;
def Chlo_AtanOp : Chlo_UnaryOp<"atan", "Inverse tangent">;
def Chlo_AtanhOp : Chlo_UnaryOp<"atanh", "Inverse hyperbolic tangent">;
def Chlo_ConjOp : Chlo_UnaryOp<"conj", "Complex conjugate">;
def Chlo_CoshOp : Chlo_UnaryOp<"cosh", "Hyperbolic cosine">;
def Chlo_SinhOp : Chlo_UnaryOp<"sinh", "Hyperbolic sine">;
def Chlo_SquareOp : Chlo_UnaryOp<"square", "x^2">;
def Chlo_TanOp : Chlo_UnaryOp<"tan", "Tangent">;

def Chlo_BesselI1eOp : Chlo_UnaryOp<"bessel_i1e", "e^-|x| I1(x)", Chlo_FloatTensor>;
def Chlo_DigammaOp : Chlo_UnaryOp<"digamma", "The derivative of lgamma", Chlo_FloatTensor>;
def Chlo_ErfOp : Chlo_UnaryOp<"erf", "Error function", Chlo_FloatTensor>;
def Chlo_ErfcOp : Chlo_UnaryOp<"erfc", "1 - erf(x)", Chlo_FloatTensor>;
def Chlo_ErfInvOp : Chlo_UnaryOp<"erf_inv", "Inverse error function", Chlo_FloatTensor>;
def Chlo_LgammaOp : Chlo_UnaryOp<"lgamma", "log |Gamma(x)|", Chlo_FloatTensor>;

class Chlo_TestOp<string mnemonic, string text>
    : Chlo_Op<mnemonic, text, [Hlo_ElementOp, Hlo_Pure, Hlo_Predicate]> {
  let arguments = (ins Chlo_FloatTensor:$operand);
  let results = (outs Chlo_BoolTensor:$result);
  let assemblyFormat = "$operand attr-dict `:` type($operand) `->` type($result)";
}

def Chlo_IsInfOp : Chlo_TestOp<"is_inf", "Tests for either infinity">;
def Chlo_IsNegInfOp : Chlo_TestOp<"is_neg_inf", "Tests for negative infinity">;
def Chlo_IsPosInfOp : Chlo_TestOp<"is_pos_inf", "Tests for positive infinity">;

class Chlo_BinaryOp<string mnemonic, string text, Type type, string a, string b>
    : Chlo_Op<mnemonic, text, [Hlo_ElementOp, Hlo_Pure, Hlo_SameType]> {
  let arguments = !dag(ins, [type, type], [a, b]);
  let results = (outs type:$result);
  let assemblyFormat =
      "operands attr-dict `:` type($" # a # ") `,` type($" # b # ") `->` type($result)";
}

def Chlo_MulhiOp
    : Chlo_BinaryOp<"mulhi", "The high half of a product", Chlo_IntTensor, "lhs", "rhs">;
def Chlo_NextAfterOp
    : Chlo_BinaryOp<"next_after", "The float next to x towards y", Chlo_FloatTensor, "x", "y">;
def Chlo_PolygammaOp
    : Chlo_BinaryOp<"polygamma", "The nth derivative of digamma", Chlo_FloatTensor, "n", "x">;
def Chlo_ZetaOp : Chlo_BinaryOp<"zeta", "Hurwitz zeta function", Chlo_FloatTensor, "x", "q">;

#endif
