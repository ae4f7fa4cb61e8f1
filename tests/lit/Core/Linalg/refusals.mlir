// RUN: tenon-opt %s --split-input-file --stablehlo-to-linalg --verify-diagnostics

// expected-error @+1 {{function 'main' takes or returns a tensor with a `?`}}
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = stablehlo.negate %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-note @+2 {{register a kernel}}
  // expected-error @+1 {{'nobody.knows'}}
  %0 = stablehlo.custom_call @nobody.knows(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @main(%a: tensor<3x3xf32>) -> tensor<3xf32> {
  // expected-error @+1 {{'lapack_ssyevd_ffi' has no form in linalg}}
  %0:3 = stablehlo.custom_call @lapack_ssyevd_ffi(%a) {mhlo.backend_config = {mode = 86 : ui8, uplo = 76 : ui8}, operand_layouts = [dense<[0, 1]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<0> : tensor<1xindex>, dense<> : tensor<0xindex>]} : (tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3xf32>, tensor<i32>)
  return %0#1 : tensor<3xf32>
}

// -----

func.func @main(%x: tensor<4xf64>) -> tensor<4xf64> {
  // expected-error @+1 {{'stablehlo.exponential' asks for an algorithm or accuracy}}
  %0 = stablehlo.exponential %x {result_accuracy = #stablehlo.result_accuracy<ulps = 3, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<4xf64>
  return %0 : tensor<4xf64>
}
