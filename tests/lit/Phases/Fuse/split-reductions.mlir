// RUN: tenon-opt %s --tenon-split-reductions | FileCheck %s

// The initial value counts once.
// CHECK-LABEL: @columns
// CHECK: %[[ZERO:.*]] = stablehlo.constant dense<-0.0
// CHECK: init: %[[ZERO]]) {{.*}} dimensions = [1] : (tensor<64x1024x32xf32>
// CHECK: init: %arg1) {{.*}} dimensions = [0] : (tensor<64x32xf32>
func.func @columns(%x: tensor<65536x32xf32>, %init: tensor<f32>) -> tensor<32xf32> {
  %0 = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [0] : (tensor<65536x32xf32>, tensor<f32>) -> tensor<32xf32>
  return %0 : tensor<32xf32>
}

// CHECK-LABEL: @enough_rows
// CHECK: stablehlo.reduce
// CHECK-NEXT: return
func.func @enough_rows(%x: tensor<512x4096xf32>, %init: tensor<f32>) -> tensor<512xf32> {
  %0 = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [1] : (tensor<512x4096xf32>, tensor<f32>) -> tensor<512xf32>
  return %0 : tensor<512xf32>
}

// CHECK-LABEL: @order_matters
// CHECK: stablehlo.reduce
// CHECK-NOT: stablehlo.reduce
func.func @order_matters(%x: tensor<1048576xf32>, %init: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.reduce(%x init: %init) across dimensions = [0] : (tensor<1048576xf32>, tensor<f32>) -> tensor<f32>
  reducer(%a: tensor<f32>, %b: tensor<f32>) {
    %1 = stablehlo.subtract %a, %b : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }
  return %0 : tensor<f32>
}
