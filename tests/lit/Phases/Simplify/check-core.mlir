// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tenon-check-core

func.func @unsupported(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  // expected-error @below {{'stablehlo.cholesky' is not supported}}
  %0 = stablehlo.cholesky %x, lower = true : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// -----

func.func @custom_call(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{custom call 'my_kernel' is not supported}}
  %0 = stablehlo.custom_call @my_kernel(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// expected-error @below {{function 'token' is not supported on '!stablehlo.token'}}
func.func @token(%token: !stablehlo.token) {
  return
}

// -----

// expected-error @below {{is not supported on elements of type '!quant.uniform}}
func.func @quantized(%x: tensor<4x!quant.uniform<i8:f32, 0.5>>) {
  return
}

// -----

// expected-error @below {{has a tensor of rank 33; the limit is 32}}
func.func @rank(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  return
}

// -----

// expected-error @below {{has a tensor that is too large}}
func.func @overflow(%x: tensor<4294967296x4294967296xf32>) {
  return
}

// -----

func.func @capture(%x: tensor<4xi32>, %cap: tensor<i32>) -> tensor<i32> {
  // expected-error @below {{with a region that uses a value computed outside it}}
  %0 = "stablehlo.reduce"(%x, %cap) <{dimensions = array<i64: 0>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %1 = stablehlo.minimum %a, %cap : tensor<i32>
    stablehlo.return %1 : tensor<i32>
  }) : (tensor<4xi32>, tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}
