// RUN: tenon-opt %s --tenon-place-constants | FileCheck %s

// CHECK-LABEL: func.func @splat
// CHECK-NEXT: %[[ONE:.*]] = stablehlo.constant dense<1> : tensor<i32>
// CHECK-NEXT: stablehlo.broadcast_in_dim %[[ONE]]
func.func @splat() -> tensor<1000x1000xi32> {
  %0 = stablehlo.constant dense<1> : tensor<1000x1000xi32>
  return %0 : tensor<1000x1000xi32>
}

// CHECK-LABEL: func.func @captured
// CHECK-NEXT: stablehlo.reduce
// CHECK: stablehlo.constant dense<9>
func.func @captured(%x: tensor<4xi32>, %init: tensor<i32>) -> tensor<i32> {
  %cap = stablehlo.constant dense<9> : tensor<i32>
  %0 = "stablehlo.reduce"(%x, %init) <{dimensions = array<i64: 0>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %1 = stablehlo.add %a, %b : tensor<i32>
    %2 = stablehlo.minimum %1, %cap : tensor<i32>
    stablehlo.return %2 : tensor<i32>
  }) : (tensor<4xi32>, tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}
