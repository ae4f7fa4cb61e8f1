// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @too_many_elements(%x: tensor<4294967296x4294967296xf32>) {
  // expected-error @below {{expects tensors of at most 72057594037927936 elements}}
  %0 = stablehlo.negate %x : tensor<4294967296x4294967296xf32>
  return
}

// -----

func.func @strides_of_an_empty_tensor_overflow(%x: tensor<0x4294967296x4294967296xf32>) {
  // expected-error @below {{expects tensors of at most}}
  %0 = stablehlo.negate %x : tensor<0x4294967296x4294967296xf32>
  return
}

// -----

func.func @unknown_encoding(%x: tensor<4xf32, "sparse">) {
  // expected-error @below {{expects tensors with no encoding but bounds}}
  %0 = stablehlo.negate %x : tensor<4xf32, "sparse">
  return
}

// -----

func.func @beyond_bound(%x: tensor<?xf32, #stablehlo.bounds<4>>) {
  // expected-error @below {{but found tensor<5xf32>}}
  %0 = stablehlo.negate %x : (tensor<?xf32, #stablehlo.bounds<4>>) -> tensor<5xf32>
  return
}

// -----

func.func @odd_width(%x: tensor<4xi3>) {
  // expected-error @below {{operand #0 must be a ranked tensor of}}
  %0 = stablehlo.not %x : tensor<4xi3>
  return
}

// -----

func.func @extents_meet_through_a_dynamic_one(%x: tensor<?xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{expects the result to have type tensor<3xf32>, but found tensor<4xf32>}}
  %0 = stablehlo.add %x, %y : (tensor<?xf32>, tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @mixed_elements(%x: tensor<4xf32>, %y: tensor<4xf64>) {
  // expected-error @below {{expects every operand to have element type f32, but found f64}}
  %0 = stablehlo.compare EQ, %x, %y : (tensor<4xf32>, tensor<4xf64>) -> tensor<4xi1>
  return
}

// -----

func.func @select_shape(%p: tensor<3xi1>, %x: tensor<4xf32>) {
  // expected-error @below {{expects every operand not of rank 0 to have shape [4], but found [3]}}
  %0 = stablehlo.select %p, %x, %x : tensor<3xi1>, tensor<4xf32>
  return
}

// -----

func.func @bitcast_pieces(%x: tensor<2xf32>) {
  // expected-error @below {{expects the result to have shape [2, 4], but found [2, 2]}}
  %0 = stablehlo.bitcast_convert %x : (tensor<2xf32>) -> tensor<2x2xi8>
  return
}

// -----

func.func @too_few_scales(%x: tensor<3xf32>) {
  // expected-error @below {{expects the number of scales to be 3, but found 2}}
  %0 = stablehlo.uniform_quantize %x : (tensor<3xf32>) -> tensor<3x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
  return
}

// -----

func.func @short_resource() {
  // expected-error @below {{expects the number of bytes in resource 'short' to be 8, but found 4}}
  %0 = stablehlo.constant dense_resource<short> : tensor<2xf32>
  return
}
{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}

// -----

func.func @missing_resource() {
  // expected-error @below {{expects the data of resource 'elided', but the program has none}}
  %0 = stablehlo.constant dense_resource<elided> : tensor<2xf32>
  return
}

// -----

func.func @float_format(%x: tensor<f32>) {
  // expected-error @below {{expected a format like e5m10, but found e5}}
  %0 = stablehlo.reduce_precision %x, format = e5 : tensor<f32>
  return
}

// -----

func.func @wrong_arity(%x: tensor<f32>) {
  // expected-error @below {{expected 2 operand types and one result type}}
  %0 = stablehlo.add %x, %x : (tensor<f32>) -> tensor<f32>
  return
}
