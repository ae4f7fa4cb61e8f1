// RUN: tenon-opt %s --tenon-channels-last --tenon-peephole | FileCheck %s --implicit-check-not=stablehlo.transpose

// CHECK-LABEL: func.func @main
// CHECK: stablehlo.transpose %arg0, dims = [0, 2, 3, 1]
// CHECK: [b, 0, 1, f]x[o, i, 0, 1]->[b, 0, 1, f]
// CHECK: stablehlo.broadcast_in_dim %arg2, dims = [3]
// CHECK: padding = dense<{{\[}}[0, 0], [1, 0], [0, 0], [0, 0]]>{{.*}}window_dimensions = array<i64: 1, 2, 1, 1>
// CHECK: [b, 0, 1, f]x[o, i, 0, 1]->[b, 0, 1, f]
// CHECK: across dimensions = [1, 2]
func.func @main(%x: tensor<2x3x5x7xf32>, %w: tensor<3x3x1x1xf32>, %bias: tensor<3xf32>, %init: tensor<f32>) -> tensor<2x3xf32> {
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x3x5x7xf32>, tensor<3x3x1x1xf32>) -> tensor<2x3x5x7xf32>
  %1 = stablehlo.broadcast_in_dim %bias, dims = [1] : (tensor<3xf32>) -> tensor<2x3x5x7xf32>
  %2 = stablehlo.add %0, %1 : tensor<2x3x5x7xf32>
  %3 = "stablehlo.reduce_window"(%2, %init) <{padding = dense<[[0, 0], [0, 0], [1, 0], [0, 0]]> : tensor<4x2xi64>, window_dimensions = array<i64: 1, 1, 2, 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %max = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %max : tensor<f32>
  }) : (tensor<2x3x5x7xf32>, tensor<f32>) -> tensor<2x3x5x7xf32>
  %4 = stablehlo.convolution(%3, %w) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x3x5x7xf32>, tensor<3x3x1x1xf32>) -> tensor<2x3x5x7xf32>
  %5 = stablehlo.reduce(%4 init: %init) applies stablehlo.add across dimensions = [2, 3] : (tensor<2x3x5x7xf32>, tensor<f32>) -> tensor<2x3xf32>
  return %5 : tensor<2x3xf32>
}
