// RUN: tenon-opt %s --stablehlo-decompose-composites | FileCheck %s --implicit-check-not=stablehlo.composite
// RUN: tenon-opt %s --stablehlo-decompose-composites=except=my.inner | FileCheck %s --check-prefix=EXCEPT

// CHECK-LABEL: func.func @main(
// CHECK-SAME: %[[N:.*]]: tensor<i32>, %[[X:.*]]: tensor<4xf32>)
// CHECK: %[[FIRST:.*]] = call @outer(%[[N]], %[[X]])
// CHECK: call @outer(%[[N]], %[[FIRST]])
// EXCEPT-COUNT-2: call @outer
func.func @main(%n: tensor<i32>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.composite "my.outer" %n, %x {decomposition = @outer} : (tensor<i32>, tensor<4xf32>) -> tensor<4xf32>
  %1 = stablehlo.composite "my.outer" %n, %0 {decomposition = @outer} : (tensor<i32>, tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: func.func private @outer
// CHECK: call @inner
// EXCEPT: stablehlo.composite "my.inner"
func.func private @outer(%n: tensor<i32>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.composite "my.inner" %x {decomposition = @inner} : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func private @inner(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
