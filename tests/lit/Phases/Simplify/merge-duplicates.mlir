// RUN: tenon-opt %s --pass-pipeline='builtin.module(func.func(tenon-merge-duplicates))' | FileCheck %s

// CHECK-LABEL: @branches
//       CHECK: %[[A:.*]] = "stablehlo.if"
//       CHECK: %[[B:.*]] = "stablehlo.if"
//   CHECK-NOT: stablehlo.if
//       CHECK: return %[[A]], %[[A]], %[[B]]
func.func @branches(%p: tensor<i1>, %x: tensor<f32>, %y: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %a = "stablehlo.if"(%p) ({
    %n = stablehlo.negate %x : tensor<f32>
    stablehlo.return %n : tensor<f32>
  }, { stablehlo.return %x : tensor<f32> }) : (tensor<i1>) -> tensor<f32>
  %twin = "stablehlo.if"(%p) ({
    %n = stablehlo.negate %x : tensor<f32>
    stablehlo.return %n : tensor<f32>
  }, { stablehlo.return %x : tensor<f32> }) : (tensor<i1>) -> tensor<f32>
  %b = "stablehlo.if"(%p) ({
    %n = stablehlo.negate %y : tensor<f32>
    stablehlo.return %n : tensor<f32>
  }, { stablehlo.return %x : tensor<f32> }) : (tensor<i1>) -> tensor<f32>
  return %a, %twin, %b : tensor<f32>, tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @reducer_keeps_its_constant
//       CHECK: stablehlo.constant
//       CHECK: reducer
//  CHECK-NEXT: stablehlo.constant
func.func @reducer_keeps_its_constant(%x: tensor<4xf32>) -> tensor<f32> {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %r = stablehlo.reduce(%x init: %one) across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
   reducer(%a: tensor<f32>, %b: tensor<f32>) {
    %own = stablehlo.constant dense<1.0> : tensor<f32>
    %c = stablehlo.clamp %a, %b, %own : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }
  return %r : tensor<f32>
}
