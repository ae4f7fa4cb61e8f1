// RUN: tenon-opt %s --tenon-remove-empty-tensors --tenon-prune --tenon-check-core | FileCheck %s

// CHECK-LABEL: func.func @result
// CHECK-NEXT: %[[EMPTY:.*]] = stablehlo.constant dense<> : tensor<0x3xf32>
// CHECK-NEXT: return %[[EMPTY]]
func.func @result(%x: tensor<0x3xf32>) -> tensor<0x3xf32> {
  %0 = stablehlo.sine %x : tensor<0x3xf32>
  return %0 : tensor<0x3xf32>
}

// CHECK-LABEL: func.func @reduce
// CHECK-NEXT: stablehlo.broadcast_in_dim %arg1
func.func @reduce(%x: tensor<0x3xf32>, %init: tensor<f32>) -> tensor<3xf32> {
  %0 = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [0] : (tensor<0x3xf32>, tensor<f32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: func.func @dot
// CHECK-NEXT: stablehlo.constant dense<0.0
func.func @dot(%a: tensor<2x0xf32>, %b: tensor<0xf32>) -> tensor<2xf32> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<2x0xf32>, tensor<0xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: func.func @concatenate
// CHECK-NEXT: stablehlo.concatenate %arg1, %arg1,
func.func @concatenate(%none: tensor<0xf32>, %x: tensor<2xf32>) -> tensor<4xf32> {
  %0 = stablehlo.concatenate %x, %none, %x, dim = 0 : (tensor<2xf32>, tensor<0xf32>, tensor<2xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// Index vectors of length 0 still say where each update goes: at the origin.
// CHECK-LABEL: func.func @scatter
// CHECK: stablehlo.scatter
// CHECK: (tensor<3x1xf32>, tensor<5x1xi32>, tensor<5x2xf32>) -> tensor<3x1xf32>
func.func @scatter(%x: tensor<3xf32>, %indices: tensor<5x0xi32>, %updates: tensor<5x2xf32>) -> tensor<3xf32> {
  %0 = "stablehlo.scatter"(%x, %indices, %updates) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) : (tensor<3xf32>, tensor<5x0xi32>, tensor<5x2xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
