// Sums of products. A result's element type is the program's choice; builders take that of lhs.

#ifndef TENON_STABLEHLO_CONTRACTION
#define TENON_STABLEHLO_CONTRACTION

include "tenon/Dialect/StableHLO/Attributes.td"

class Hlo_ContractionOp<string mnemonic, string text, Trait effects = Hlo_Pure>
    : Hlo_Op<mnemonic, text, [effects, Hlo_Infers<"Shape">]> {
  let results = (outs Hlo_AnyTensor:$result);
  let hasVerifier = 1;
}

def Hlo_DotGeneralOp : Hlo_ContractionOp<"dot_general", "A batched product of any rank"> {
  let description = [{
    `ext_operands` are the scales, zero points and sparsity indices that the two configs name. A
    factor is scaled as it is stored, and then made dense.
  }];
  let arguments = (ins Hlo_Tensor:$lhs, Hlo_AnyTensor:$rhs,
                       Variadic<Hlo_TensorOf<Unquantized>>:$ext_operands,
                       Hlo_DotDimensionNumbers:$dot_dimension_numbers,
                       OptionalAttr<Hlo_PrecisionConfig>:$precision_config,
                       OptionalAttr<Hlo_DotAlgorithm>:$algorithm,
                       OptionalAttr<Hlo_BlockScalingConfig>:$block_scaling_config,
                       OptionalAttr<Hlo_SparsityConfig>:$sparsity_config);
  defvar plain = (ins "::mlir::Value":$lhs, "::mlir::Value":$rhs,
                      "DotDimensionNumbersAttr":$numbers, "::mlir::ArrayAttr":$precisions,
                      "DotAlgorithmAttr":$algorithm);
  let builders = [
    OpBuilder<!con((ins "::mlir::Type":$type), plain), [{
      build($_builder, $_state, type, lhs, rhs, {}, numbers, precisions, algorithm, {}, {});
    }]>,
    OpBuilder<plain, [{
      build($_builder, $_state, lhs, rhs, ::mlir::ValueRange(), numbers, precisions, algorithm,
            BlockScalingConfigAttr(), SparsityConfigAttr());
    }]>
  ];
  let assemblyFormat = [{
    $lhs `,` $rhs `,` (` ` `[` $ext_operands^ `]` `,`)?
    custom<DotOptions>($dot_dimension_numbers, $precision_config, $algorithm)
  }] # signature;
}

def Hlo_DotOp : Hlo_ContractionOp<"dot", "A product of vectors or matrices (deprecated)"> {
  let arguments = (ins Hlo_Tensor:$lhs, Hlo_AnyTensor:$rhs,
                       OptionalAttr<Hlo_PrecisionConfig>:$precision_config);
  let assemblyFormat =
      "$lhs `,` $rhs (`,` `precision` `=` custom<Precisions>($precision_config)^)?" # signature;
}

def Hlo_EinsumOp : Hlo_Op<"einsum", "A product in Einstein notation (deprecated)", [Hlo_Pure]> {
  let arguments = (ins Hlo_Tensor:$lhs, Hlo_Tensor:$rhs, StrAttr:$einsum_config);
  let results = (outs Hlo_Tensor:$result);
  let assemblyFormat = "$lhs `,` $rhs `,` `config` `=` $einsum_config" # signature;
  let hasVerifier = 1;
}

def Hlo_UnaryEinsumOp
    : Hlo_Op<"unary_einsum", "A sum in Einstein notation (deprecated)", [Hlo_Pure]> {
  let arguments = (ins Hlo_Tensor:$operand, StrAttr:$einsum_config);
  let results = (outs Hlo_Tensor:$result);
  let assemblyFormat = "$operand `,` `config` `=` $einsum_config" # signature;
  let hasVerifier = 1;
}

defvar AfterPadding = (ins OptionalAttr<DenseI64ArrayAttr>:$lhs_dilation,
                           OptionalAttr<DenseI64ArrayAttr>:$rhs_dilation,
                           OptionalAttr<DenseBoolArrayAttr>:$window_reversal,
                           Hlo_ConvDimensionNumbers:$dimension_numbers,
                           Hlo_I64Attr:$feature_group_count, Hlo_I64Attr:$batch_group_count,
                           OptionalAttr<Hlo_PrecisionConfig>:$precision_config);

def Hlo_ConvolutionOp : Hlo_ContractionOp<"convolution", "A product with each sliding window"> {
  let arguments = !con((ins Hlo_Tensor:$lhs, Hlo_AnyTensor:$rhs,
                            OptionalAttr<DenseI64ArrayAttr>:$window_strides,
                            OptionalAttr<I64ElementsAttr>:$padding), AfterPadding);
  let assemblyFormat = [{
    `(` operands `)` `dim_numbers` `=` custom<ConvLayouts>($dimension_numbers) `,` `window` `=`
    custom<Window>($window_strides, $padding, $lhs_dilation, $rhs_dilation, $window_reversal)
  }] # signature;
}

def Hlo_DynamicConvOp
    : Hlo_ContractionOp<"dynamic_conv", "A convolution with computed padding", NoMemoryEffect> {
  let arguments = !con((ins Hlo_Tensor:$lhs, Hlo_AnyTensor:$rhs, Hlo_TensorOf<Integers, 2>:$padding,
                            OptionalAttr<DenseI64ArrayAttr>:$window_strides), AfterPadding);
}

#endif
