// Element ops of one operand.

#ifndef TENON_STABLEHLO_UNARY
#define TENON_STABLEHLO_UNARY

include "tenon/Dialect/StableHLO/Attributes.td"

class Hlo_UnaryOp<string mnemonic, string text, Type operandType,
                  list<Trait> typing = [Hlo_SameType], Type resultType = operandType>
    : Hlo_Op<mnemonic, text, [Hlo_ElementOp, Hlo_Pure] # typing> {
  let arguments = (ins operandType:$operand);
  let results = (outs resultType:$result);
  let assemblyFormat = "$operand attr-dict `:` custom<SameType>(type($operand), type($result))";
}

class Hlo_ApproximateOp<string mnemonic, string text>
    : Hlo_UnaryOp<mnemonic, text, Hlo_InexactTensor> {
  let arguments = (ins
    Hlo_InexactTensor:$operand,
    DefaultValuedOptionalAttr<Hlo_ResultAccuracy,
                              "::tenon::stablehlo::ResultAccuracyMode::DEFAULT">:$result_accuracy);
}

def Hlo_CbrtOp : Hlo_ApproximateOp<"cbrt", "Cube root">;
def Hlo_CosineOp : Hlo_ApproximateOp<"cosine", "Cosine">;
def Hlo_ExpOp : Hlo_ApproximateOp<"exponential", "e^x">;
def Hlo_Exp2Op : Hlo_ApproximateOp<"exp2", "2^x">;
def Hlo_Expm1Op : Hlo_ApproximateOp<"exponential_minus_one", "e^x - 1">;
def Hlo_LogOp : Hlo_ApproximateOp<"log", "Natural logarithm">;
def Hlo_Log1pOp : Hlo_ApproximateOp<"log_plus_one", "log(1 + x)">;
def Hlo_Log2Op : Hlo_ApproximateOp<"log2", "Logarithm to base 2">;
def Hlo_LogisticOp : Hlo_ApproximateOp<"logistic", "1 / (1 + e^-x)">;
def Hlo_RsqrtOp : Hlo_ApproximateOp<"rsqrt", "1 / sqrt(x)">;
def Hlo_SineOp : Hlo_ApproximateOp<"sine", "Sine">;
def Hlo_SqrtOp : Hlo_ApproximateOp<"sqrt", "Square root">;
def Hlo_TanOp : Hlo_ApproximateOp<"tan", "Tangent">;
def Hlo_TanhOp : Hlo_ApproximateOp<"tanh", "Hyperbolic tangent">;

def Hlo_CeilOp : Hlo_UnaryOp<"ceil", "Rounds up", Hlo_RealTensor>;
def Hlo_FloorOp : Hlo_UnaryOp<"floor", "Rounds down", Hlo_RealTensor>;
def Hlo_RoundOp : Hlo_UnaryOp<"round_nearest_afz", "Rounds, ties away from zero", Hlo_RealTensor>;
def Hlo_RoundNearestEvenOp
    : Hlo_UnaryOp<"round_nearest_even", "Rounds, ties to even", Hlo_RealTensor>;

def Hlo_ClzOp : Hlo_UnaryOp<"count_leading_zeros", "Counts leading zero bits", Hlo_IntTensor>;
def Hlo_PopulationCountOp : Hlo_UnaryOp<"popcnt", "Counts set bits", Hlo_IntTensor>;
def Hlo_NotOp : Hlo_UnaryOp<"not", "Inverts every bit", Hlo_BitsTensor>;
def Hlo_NegOp : Hlo_UnaryOp<"negate", "Negation", Hlo_NumberTensor>;

def Hlo_SignedTensor : Hlo_TensorOf<[Signed, Float, Cplx, Quantized]>;
def Hlo_RealPart : Hlo_Infers<"Baseline", "inferRealPart">;

def Hlo_SignOp : Hlo_UnaryOp<"sign", "x / |x|, keeping zeros and NaNs", Hlo_SignedTensor>;
def Hlo_AbsOp : Hlo_UnaryOp<"abs", "Magnitude", Hlo_SignedTensor, [Hlo_RealPart]>;
def Hlo_RealOp : Hlo_UnaryOp<"real", "Real part", Hlo_FloatOrComplexTensor, [Hlo_RealPart]>;
def Hlo_ImagOp : Hlo_UnaryOp<"imag", "Imaginary part", Hlo_FloatOrComplexTensor, [Hlo_RealPart]>;

def Hlo_IsFiniteOp : Hlo_Op<"is_finite", "Tests for neither infinity nor NaN",
                            [Hlo_ElementOp, Hlo_Pure, Hlo_Predicate]> {
  let arguments = (ins Hlo_RealTensor:$x);
  let results = (outs Hlo_BoolTensor:$y);
  let assemblyFormat = "operands" # signature;
}

def Hlo_ConvertOp
    : Hlo_UnaryOp<"convert", "Converts values to another type", Hlo_TensorOf<Unquantized>, []> {
  let builders = [OpBuilder<(ins "::mlir::Value":$operand, "::mlir::Type":$elementType)>];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Hlo_BitcastConvertOp
    : Hlo_Op<"bitcast_convert", "Reads the same bits as another type", [Hlo_Pure]> {
  let description = [{
    Between elements of different widths, the narrow side has one more dimension, the last, which
    holds the pieces of one wide element.
  }];
  let arguments = (ins Hlo_AnyTensor:$operand);
  let results = (outs Hlo_AnyTensor:$result);
  let assemblyFormat = "operands" # signature;
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Hlo_ReducePrecisionOp : Hlo_Op<"reduce_precision", "Rounds through a narrower float format",
                                   [Hlo_ElementOp, Hlo_Pure, Hlo_SameType]> {
  let arguments = (ins Hlo_RealTensor:$operand,
                       ConfinedAttr<I32Attr, [IntPositive]>:$exponent_bits,
                       ConfinedAttr<I32Attr, [IntNonNegative]>:$mantissa_bits);
  let results = (outs Hlo_RealTensor:$output);
  let assemblyFormat = [{
    $operand `,` `format` `=` custom<FloatFormat>($exponent_bits, $mantissa_bits) attr-dict `:`
    custom<SameType>(type($operand), type($output))
  }];
}

def Hlo_QuantizedTensor : Hlo_TensorOf<[Quantized, PerAxis]>;

def Hlo_UniformQuantizeOp : Hlo_UnaryOp<"uniform_quantize", "Quantizes or requantizes",
                                        Hlo_TensorOf<[Float, Quantized, PerAxis]>, [],
                                        Hlo_QuantizedTensor> {
  let hasVerifier = 1;
}

def Hlo_UniformDequantizeOp : Hlo_UnaryOp<"uniform_dequantize", "Dequantizes",
                                          Hlo_QuantizedTensor, [Hlo_Infers<>], Hlo_FloatTensor>;

#endif
