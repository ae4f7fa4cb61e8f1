// RUN: tenon-opt %s --tenon-widen-sums | FileCheck %s --check-prefixes=CHECK,ALL
// RUN: tenon-opt %s --tenon-widen-sums=sparse-scatters=false | FileCheck %s --check-prefixes=CHECK,DENSE

// CHECK-LABEL: @sum
// CHECK-DAG: %[[X:.*]] = stablehlo.convert %arg0 : (tensor<100xbf16>) -> tensor<100xf32>
// CHECK-DAG: %[[ZERO:.*]] = stablehlo.constant dense<0.000000e+00> : tensor<f32>
// CHECK: %[[SUM:.*]] = stablehlo.reduce(%[[X]] init: %[[ZERO]])
// CHECK: stablehlo.convert %[[SUM]] : (tensor<f32>) -> tensor<bf16>
func.func @sum(%x: tensor<100xbf16>) -> tensor<bf16> {
  %zero = stablehlo.constant dense<0.0> : tensor<bf16>
  %y = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<100xbf16>, tensor<bf16>) -> tensor<bf16>
  return %y : tensor<bf16>
}

// CHECK-LABEL: @nothing_is_rounded
// CHECK-NOT: f32
func.func @nothing_is_rounded(%x: tensor<64xbf16>, %init: tensor<bf16>) -> tensor<bf16> {
  %y = stablehlo.reduce(%x init: %init) applies stablehlo.maximum across dimensions = [0] : (tensor<64xbf16>, tensor<bf16>) -> tensor<bf16>
  return %y : tensor<bf16>
}

// CHECK-LABEL: @long_extreme
// CHECK: (tensor<65xf32>, tensor<f32>) -> tensor<f32>
func.func @long_extreme(%x: tensor<65xbf16>, %init: tensor<bf16>) -> tensor<bf16> {
  %y = stablehlo.reduce(%x init: %init) applies stablehlo.maximum across dimensions = [0] : (tensor<65xbf16>, tensor<bf16>) -> tensor<bf16>
  return %y : tensor<bf16>
}

// CHECK-LABEL: @in_order
// CHECK: (tensor<64xf32>, tensor<f32>) -> tensor<f32>
// CHECK: (tensor<65xf64>, tensor<f64>) -> tensor<f64>
func.func @in_order(%short: tensor<64xf32>, %long: tensor<65xf32>, %init: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %y = stablehlo.reduce(%short init: %init) across dimensions = [0] : (tensor<64xf32>, tensor<f32>) -> tensor<f32>
    reducer(%a: tensor<f32>, %b: tensor<f32>) {
      %rest = stablehlo.subtract %a, %b : tensor<f32>
      stablehlo.return %rest : tensor<f32>
    }
  %z = stablehlo.reduce(%long init: %init) across dimensions = [0] : (tensor<65xf32>, tensor<f32>) -> tensor<f32>
    reducer(%a: tensor<f32>, %b: tensor<f32>) {
      %rest = stablehlo.subtract %a, %b : tensor<f32>
      stablehlo.return %rest : tensor<f32>
    }
  return %y, %z : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @few_updates
// ALL: stablehlo.convert %arg0 : (tensor<100xf16>) -> tensor<100xf32>
// DENSE-NOT: f32
func.func @few_updates(%x: tensor<100xf16>, %places: tensor<3x1xi32>, %updates: tensor<3xf16>) -> tensor<100xf16> {
  %y = "stablehlo.scatter"(%x, %places, %updates) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f16>, %b: tensor<f16>):
    %sum = stablehlo.add %a, %b : tensor<f16>
    stablehlo.return %sum : tensor<f16>
  }) : (tensor<100xf16>, tensor<3x1xi32>, tensor<3xf16>) -> tensor<100xf16>
  return %y : tensor<100xf16>
}
