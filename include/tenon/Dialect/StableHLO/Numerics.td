// Ops that stand for whole algorithms.

#ifndef TENON_STABLEHLO_NUMERICS
#define TENON_STABLEHLO_NUMERICS

include "tenon/Dialect/StableHLO/Attributes.td"

def Hlo_Features : Hlo_TensorOf<[Float, Quantized], 1>;

class Hlo_BatchNormOp<string mnemonic, string text, dag tensors>
    : Hlo_Op<mnemonic, text, [Hlo_Pure, Hlo_Infers<"Baseline">]> {
  let arguments = !con(tensors, (ins F32Attr:$epsilon, Hlo_I64Attr:$feature_index));
}

def Hlo_BatchNormInferenceOp : Hlo_BatchNormOp<"batch_norm_inference",
    "Normalizes by given statistics",
    (ins Hlo_RealTensor:$operand, Hlo_Features:$scale, Hlo_Features:$offset, Hlo_Features:$mean,
         Hlo_Features:$variance)> {
  let results = (outs Hlo_RealTensor:$result);
}

def Hlo_BatchNormTrainingOp : Hlo_BatchNormOp<"batch_norm_training",
    "Normalizes by the batch's own statistics",
    (ins Hlo_RealTensor:$operand, Hlo_Features:$scale, Hlo_Features:$offset)> {
  let results = (outs Hlo_RealTensor:$output, Hlo_Features:$batch_mean, Hlo_Features:$batch_var);
}

def Hlo_BatchNormGradOp : Hlo_BatchNormOp<"batch_norm_grad", "The gradient of batch_norm_training",
    (ins Hlo_RealTensor:$operand, Hlo_Features:$scale, Hlo_Features:$mean, Hlo_Features:$variance,
         Hlo_RealTensor:$grad_output)> {
  let results = (outs Hlo_RealTensor:$grad_operand, Hlo_Features:$grad_scale,
                      Hlo_Features:$grad_offset);
}

def Hlo_CholeskyOp : Hlo_Op<"cholesky", "Factors positive definite matrices",
                            [Hlo_Pure, Hlo_Infers<"Baseline">]> {
  let arguments = (ins Hlo_InexactTensor:$a, Hlo_Flag<>:$lower);
  let results = (outs Hlo_InexactTensor:$result);
  let assemblyFormat =
      "$a (`,` `lower` `=` $lower^)? attr-dict `:` custom<SameType>(type($a), type($result))";
}

def Hlo_TriangularSolveOp
    : Hlo_Op<"triangular_solve", "Solves op(a) x = b or x op(a) = b", [Hlo_Pure, Hlo_Infers<>]> {
  let arguments = (ins Hlo_FloatOrComplexTensor:$a, Hlo_FloatOrComplexTensor:$b,
                       BoolAttr:$left_side, BoolAttr:$lower, BoolAttr:$unit_diagonal,
                       Hlo_TransposeAttr:$transpose_a);
  let results = (outs Hlo_FloatOrComplexTensor:$result);
}

def Hlo_FftOp
    : Hlo_Op<"fft", "A Fourier transform over the last dimensions", [Hlo_Pure, Hlo_Infers<>]> {
  let arguments = (ins Hlo_FloatOrComplexTensor:$operand, Hlo_FftTypeAttr:$fft_type,
                       DenseI64ArrayAttr:$fft_length);
  let results = (outs Hlo_FloatOrComplexTensor:$result);
  let assemblyFormat =
      "$operand `,` `type` `=` `` $fft_type `,` `length` `=` $fft_length" # signature;
}

defvar Random = [Bool] # Integers # [Float];

def Hlo_RngOp : Hlo_Op<"rng", "Draws from a hidden generator (deprecated)",
                       [MemoryEffects<[MemRead, MemWrite]>, Hlo_Infers<>]> {
  let arguments = (ins Hlo_TensorOf<Random, 0>:$a, Hlo_TensorOf<Random, 0>:$b,
                       Hlo_ShapeTensor:$shape, Hlo_RngDistributionAttr:$rng_distribution);
  let results = (outs Hlo_TensorOf<Random>:$result);
  let assemblyFormat =
      "$a `,` $b `,` $shape `,` `distribution` `=` `` $rng_distribution" # signature;
}

def Hlo_RandomBits : Hlo_TensorOf<Integers # [Float]>;

def Hlo_RngBitGeneratorOp
    : Hlo_Op<"rng_bit_generator", "Draws bits from a given state", [Hlo_Pure]> {
  let arguments = (ins Hlo_RngAlgorithmAttr:$rng_algorithm, Hlo_RandomBits:$initial_state);
  let results = (outs Hlo_RandomBits:$output_state, Hlo_RandomBits:$output);
  let assemblyFormat = "$initial_state `,` `algorithm` `=` `` $rng_algorithm" # signature;
  let hasVerifier = 1;
}

#endif
