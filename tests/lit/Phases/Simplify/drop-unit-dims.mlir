// RUN: tenon-opt %s --tenon-drop-unit-dims --tenon-peephole | FileCheck %s

// CHECK-LABEL: func.func @attention_scores
// CHECK-NOT: stablehlo.transpose
// CHECK: stablehlo.dot_general {{.*}} contracting_dims = [1] x [2] : (tensor<3x8xf32>, tensor<3x5x8xf32>) -> tensor<3x5xf32>
// CHECK-NEXT: stablehlo.exponential {{.*}} : tensor<3x5xf32>
// CHECK-NEXT: stablehlo.reshape
func.func @attention_scores(%q: tensor<3x1x8xf32>, %k: tensor<1x3x5x8xf32>) -> tensor<1x3x1x5xf32> {
  %0 = stablehlo.transpose %k, dims = [0, 1, 3, 2] : (tensor<1x3x5x8xf32>) -> tensor<1x3x8x5xf32>
  %1 = stablehlo.reshape %0 : (tensor<1x3x8x5xf32>) -> tensor<3x8x5xf32>
  %2 = stablehlo.dot_general %q, %1, batching_dims = [0] x [0], contracting_dims = [2] x [1] : (tensor<3x1x8xf32>, tensor<3x8x5xf32>) -> tensor<3x1x5xf32>
  %3 = stablehlo.reshape %2 : (tensor<3x1x5xf32>) -> tensor<1x3x1x5xf32>
  %4 = stablehlo.exponential %3 : tensor<1x3x1x5xf32>
  return %4 : tensor<1x3x1x5xf32>
}

// CHECK-LABEL: func.func @after_convolution
// CHECK-NOT: stablehlo.reshape
func.func @after_convolution(%x: tensor<1x5x3xf32>, %w: tensor<1x3x3xf32>) -> tensor<1x5x3xf32> {
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x5x3xf32>, tensor<1x3x3xf32>) -> tensor<1x5x3xf32>
  %1 = stablehlo.tanh %0 : tensor<1x5x3xf32>
  return %1 : tensor<1x5x3xf32>
}
