// RUN: tenon-opt %s --tenon-expand --tenon-prune --tenon-check-core | FileCheck %s

// CHECK-LABEL: func.func @dot
// CHECK: %[[WIDE:.*]] = stablehlo.convert %arg0 : (tensor<2x3xbf16>) -> tensor<2x3xf32>
// CHECK: stablehlo.dot_general %[[WIDE]], %arg1, contracting_dims = [1] x [0]
func.func @dot(%a: tensor<2x3xbf16>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %0 = stablehlo.dot %a, %b : (tensor<2x3xbf16>, tensor<3xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: func.func @einsum
// CHECK: stablehlo.dot_general %arg0, %arg1, batching_dims = [0] x [1], contracting_dims = [2] x [0]
// CHECK: stablehlo.transpose {{.*}} dims = [2, 0, 1]
func.func @einsum(%a: tensor<2x3x4xf32>, %b: tensor<4x2x5xf32>) -> tensor<5x2x3xf32> {
  %0 = stablehlo.einsum %a, %b, config = "bik,kbj->jbi" : (tensor<2x3x4xf32>, tensor<4x2x5xf32>) -> tensor<5x2x3xf32>
  return %0 : tensor<5x2x3xf32>
}

// CHECK-LABEL: func.func @map
// CHECK: %[[TWO:.*]] = stablehlo.broadcast_in_dim
// CHECK: stablehlo.multiply %arg0, %[[TWO]] : tensor<4xf32>
func.func @map(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.map"(%x) <{dimensions = array<i64: 0>}> ({
  ^bb0(%a: tensor<f32>):
    %two = stablehlo.constant dense<2.0> : tensor<f32>
    %1 = stablehlo.multiply %a, %two : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @scalar_predicate
// CHECK: %[[ALL:.*]] = stablehlo.broadcast_in_dim %arg0
// CHECK: stablehlo.select %[[ALL]]
func.func @scalar_predicate(%p: tensor<i1>, %a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.select %p, %a, %b : tensor<i1>, tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @promoting_reducer
// CHECK: stablehlo.reduce{{.*}} : (tensor<4xi32>, tensor<i32>) -> tensor<i32>
func.func @promoting_reducer(%x: tensor<4xi8>, %init: tensor<i8>) -> tensor<i32> {
  %0 = "stablehlo.reduce"(%x, %init) <{dimensions = array<i64: 0>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %1 = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %1 : tensor<i32>
  }) : (tensor<4xi8>, tensor<i8>) -> tensor<i32>
  return %0 : tensor<i32>
}

// CHECK-LABEL: func.func @top_k
// CHECK: stablehlo.sort{{.*}}is_stable = true
// CHECK: stablehlo.compare GT, {{.*}} TOTALORDER
// CHECK-COUNT-2: stablehlo.slice {{.*}} [0:2]
func.func @top_k(%x: tensor<9xf32>) -> (tensor<2xf32>, tensor<2xi32>) {
  %values, %indices = chlo.top_k(%x, k = 2) : tensor<9xf32> -> (tensor<2xf32>, tensor<2xi32>)
  return %values, %indices : tensor<2xf32>, tensor<2xi32>
}

// CHECK-LABEL: func.func @resource
// CHECK: stablehlo.constant dense<[true, false, true]>
func.func @resource() -> tensor<3xi1> {
  %0 = stablehlo.constant dense_resource<flags> : tensor<3xi1>
  return %0 : tensor<3xi1>
}

{-# dialect_resources: {builtin: {flags: "0x01000000010001"}} #-}

// CHECK-LABEL: @long_top_k
// CHECK: }) {tenon.places_read = 4 : i64}
func.func @long_top_k(%x: tensor<4096xf32>) -> (tensor<4xf32>, tensor<4xi32>) {
  %values, %indices = chlo.top_k(%x, k = 4) : tensor<4096xf32> -> (tensor<4xf32>, tensor<4xi32>)
  return %values, %indices : tensor<4xf32>, tensor<4xi32>
}
