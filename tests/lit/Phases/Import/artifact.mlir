// RUN: %python %S/serialize.py %s %t 0.9.0 1.15.0
// RUN: tenon-opt %t.0.9.0 | FileCheck %s --implicit-check-not=vhlo
// RUN: tenon-opt %t.1.15.0 | FileCheck %s --implicit-check-not=vhlo
// RUN: head -c 200 %t.1.15.0 > %t.cut && not tenon-opt %t.cut 2>&1 | FileCheck %s --check-prefix=CUT

// A portable artifact's flat attributes become structures again, and its defaults are left out.

// CUT: error: {{.*}}.cut: {{.+}}

// CHECK-LABEL: func.func @main(%arg0: tensor<4x2xf32>, %arg1: tensor<3x1xi32>) -> tensor<3xf32> {
func.func @main(%table: tensor<4x2xf32>, %rows: tensor<3x1xi32>) -> tensor<3xf32> {
  // CHECK: #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>
  // CHECK-SAME: slice_sizes = array<i64: 1, 2>
  %0 = "stablehlo.gather"(%table, %rows) <{
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0],
                                          start_index_map = [0], index_vector_dim = 1>,
    slice_sizes = array<i64: 1, 2>}> : (tensor<4x2xf32>, tensor<3x1xi32>) -> tensor<3x2xf32>
  // CHECK: call @sum(
  %1 = call @sum(%0) : (tensor<3x2xf32>) -> tensor<3xf32>
  // CHECK: stablehlo.exponential %{{.}} : tensor<3xf32>
  %2 = stablehlo.exponential %1 : tensor<3xf32>
  // Another op's attribute of this name would become a list of integers.
  // CHECK: stablehlo.custom_call @target(%{{.}}) {strides = "kept"} :
  %3 = stablehlo.custom_call @target(%2) {strides = "kept"} : (tensor<3xf32>) -> tensor<3xf32>
  // CHECK: {{^ *}}return
  return %3 : tensor<3xf32>
}

// CHECK-LABEL: func.func private @sum
func.func private @sum(%x: tensor<3x2xf32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  // CHECK: applies stablehlo.add across dimensions = [1]
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<3x2xf32>, tensor<f32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
