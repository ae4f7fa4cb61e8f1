// Each op prints as it is written, also after a trip through the generic form or bytecode.
// RUN: tenon-opt %s | FileCheck %s --strict-whitespace
// RUN: tenon-opt %s --mlir-print-op-generic | tenon-opt | FileCheck %s
// RUN: tenon-opt %s --emit-bytecode | tenon-opt | FileCheck %s

// CHECK-LABEL: @elements(
func.func @elements(%x: tensor<4xf32>, %n: tensor<4xui32>) {
  // CHECK: chlo.erf_inv %{{[^ ]+}} : tensor<4xf32> -> tensor<4xf32>
  %0 = chlo.erf_inv %x : tensor<4xf32> -> tensor<4xf32>
  // CHECK: chlo.is_inf %{{[^ ]+}} : tensor<4xf32> -> tensor<4xi1>
  %1 = chlo.is_inf %x : tensor<4xf32> -> tensor<4xi1>
  // CHECK: chlo.zeta %{{[^ ]+}}, %{{[^ ]+}} : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  %2 = chlo.zeta %x, %x : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  // CHECK: chlo.mulhi %{{[^ ]+}}, %{{[^ ]+}} : tensor<4xui32>, tensor<4xui32> -> tensor<4xui32>
  %3 = chlo.mulhi %n, %n : tensor<4xui32>, tensor<4xui32> -> tensor<4xui32>
  return
}

// CHECK-LABEL: @structured(
func.func @structured(%x: tensor<3x4xf32>, %row: tensor<4xf32>, %w: tensor<2x4x5xf32>, %g: tensor<2xi32>) {
  // CHECK: chlo.broadcast_add %{{[^ ]+}}, %{{[^ ]+}}
  %0 = chlo.broadcast_add %row, %x : (tensor<4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  // CHECK: chlo.top_k(%{{[^ ]+}}, k = 2) : tensor<3x4xf32> -> (tensor<3x2xf32>, tensor<3x2xi32>)
  %1:2 = chlo.top_k(%x, k = 2) : tensor<3x4xf32> -> (tensor<3x2xf32>, tensor<3x2xi32>)
  // CHECK: "chlo.ragged_dot"(%{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}}) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}>
  %2 = "chlo.ragged_dot"(%x, %w, %g) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<3x4xf32>, tensor<2x4x5xf32>, tensor<2xi32>) -> tensor<3x5xf32>
  // CHECK: chlo.scan(%{{[^ ]+}}) inits (%{{[^ ]+}}) dimension=0 attributes {is_reverse = true} {
  %3:2 = chlo.scan(%x) inits (%row) dimension=0 attributes {is_reverse = true} {
  ^bb0(%slice: tensor<4xf32>, %carry: tensor<4xf32>):
    // CHECK: stablehlo.return %{{[^ ]+}}, %{{[^ ]+}} : tensor<4xf32>, tensor<4xf32>
    stablehlo.return %carry, %slice : tensor<4xf32>, tensor<4xf32>
  } : (tensor<3x4xf32>, tensor<4xf32>) -> (tensor<3x4xf32>, tensor<4xf32>)
  return
}
