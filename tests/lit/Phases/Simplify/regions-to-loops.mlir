// RUN: tenon-opt %s --tenon-regions-to-loops | FileCheck %s

// A constant from outside can be copied into a kernel. An argument cannot.
// CHECK-LABEL: @captures
// CHECK: stablehlo.reduce(
// CHECK: stablehlo.while
// CHECK: stablehlo.dynamic_slice %arg0
// CHECK: stablehlo.clamp %arg1
// CHECK-NOT: stablehlo.reduce
func.func @captures(%x: tensor<4xi32>, %least: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0 = "stablehlo.reduce"(%x, %zero) <{dimensions = array<i64: 0>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %1 = stablehlo.clamp %zero, %a, %b : tensor<i32>
    stablehlo.return %1 : tensor<i32>
  }) : (tensor<4xi32>, tensor<i32>) -> tensor<i32>
  %2 = "stablehlo.reduce"(%x, %zero) <{dimensions = array<i64: 0>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %3 = stablehlo.clamp %least, %a, %b : tensor<i32>
    stablehlo.return %3 : tensor<i32>
  }) : (tensor<4xi32>, tensor<i32>) -> tensor<i32>
  return %0, %2 : tensor<i32>, tensor<i32>
}
