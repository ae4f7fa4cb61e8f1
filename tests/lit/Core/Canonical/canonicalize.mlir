// RUN: tenon-opt %s --canonicalize | FileCheck %s

// Phases/Simplify/peephole.mlir has a case for each pattern. These are about when they are tried.

// CHECK-LABEL: func.func @inverses
// CHECK-NEXT: return %arg0
func.func @inverses(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = stablehlo.reshape %x : (tensor<2x3x4xf32>) -> tensor<6x4xf32>
  %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<6x4xf32>) -> tensor<4x6xf32>
  %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
  %3 = stablehlo.reshape %2 : (tensor<6x4xf32>) -> tensor<2x3x4xf32>
  %one = stablehlo.constant dense<1.0> : tensor<2x3x4xf32>
  %4 = stablehlo.multiply %3, %one : tensor<2x3x4xf32>
  return %4 : tensor<2x3x4xf32>
}

// CHECK-LABEL: func.func @unknown_shapes
// CHECK-COUNT-2: stablehlo.transpose
func.func @unknown_shapes(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = stablehlo.transpose %x, dims = [1, 0] : (tensor<?x4xf32>) -> tensor<4x?xf32>
  %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<4x?xf32>) -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// The stored 1 stands for 0.5.
!q = tensor<4x!quant.uniform<i8:f32, 0.5>>
// CHECK-LABEL: func.func @quantized
// CHECK: stablehlo.multiply
func.func @quantized(%x: !q) -> !q {
  %half = "stablehlo.constant"() {value = dense<1> : tensor<4xi8>} : () -> !q
  %0 = stablehlo.multiply %x, %half : !q
  return %0 : !q
}

// CHECK-LABEL: func.func @annotated
// CHECK-NEXT: stablehlo.negate {{.*}}mhlo.sharding
// CHECK-NEXT: stablehlo.negate
// CHECK-NEXT: stablehlo.negate {{.*}}tenon.unfused
func.func @annotated(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.negate %x {mhlo.sharding = "{replicated}"} : tensor<4xf32>
  %1 = stablehlo.negate %0 : tensor<4xf32>
  %2 = stablehlo.negate %1 {tenon.unfused} : tensor<4xf32>
  return %2 : tensor<4xf32>
}

// CHECK-LABEL: func.func @promoting_reduction
// CHECK-NEXT: stablehlo.reduce
func.func @promoting_reduction(%x: tensor<4x1xf16>, %init: tensor<f16>) -> tensor<4xf32> {
  %0 = "stablehlo.reduce"(%x, %init) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {dimensions = array<i64: 1>} : (tensor<4x1xf16>, tensor<f16>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
