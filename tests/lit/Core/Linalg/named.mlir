// RUN: tenon-opt %s --split-input-file --stablehlo-to-linalg | mlir-opt --split-input-file | FileCheck %s

// CHECK-LABEL: @matmul_of_one_row
// CHECK: linalg.matmul ins(%arg0, %arg1 : tensor<1x3xf32>, tensor<3x4xf32>)
func.func @matmul_of_one_row(%a: tensor<1x3xf32>, %b: tensor<3x4xf32>) -> tensor<1x4xf32> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<1x3xf32>, tensor<3x4xf32>) -> tensor<1x4xf32>
  return %0 : tensor<1x4xf32>
}

// -----

// CHECK-LABEL: @halves_sum_in_f32
// CHECK: linalg.batch_matmul ins(%arg0, %arg1 : {{.*}}) -> tensor<5x2x4xf32>
// CHECK: arith.truncf
func.func @halves_sum_in_f32(%a: tensor<5x2x3xf16>, %b: tensor<5x3x4xf16>) -> tensor<5x2x4xf16> {
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [1] : (tensor<5x2x3xf16>, tensor<5x3x4xf16>) -> tensor<5x2x4xf16>
  return %0 : tensor<5x2x4xf16>
}

// -----

// CHECK-LABEL: @unsigned_and_transposed(%arg0: tensor<3x2xi8>) -> tensor<2x2xi32>
// CHECK: arith.extui
// CHECK-NOT: linalg.transpose
// CHECK: linalg.contract {{.*}} tensor<3x2xi32>, tensor<3x2xi32>)
func.func @unsigned_and_transposed(%a: tensor<3x2xui8>) -> tensor<2x2xui32> {
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [0] x [0] : (tensor<3x2xui8>, tensor<3x2xui8>) -> tensor<2x2xui32>
  return %0 : tensor<2x2xui32>
}

// -----

// CHECK-LABEL: @channels_first
// CHECK-NOT: linalg.transpose
// CHECK: tensor.pad %arg0 low[0, 0, 1, 1] high[0, 0, 1, 1]
// CHECK: %[[Y:.*]] = linalg.conv_2d_nchw_fchw {dilations = dense<1> {{.*}} strides = dense<2>
// CHECK-NEXT: return %[[Y]]
func.func @channels_first(%x: tensor<1x3x8x8xf32>, %w: tensor<5x3x3x3xf32>) -> tensor<1x5x4x4xf32> {
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {stride = [2, 2], pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x3x8x8xf32>, tensor<5x3x3x3xf32>) -> tensor<1x5x4x4xf32>
  return %0 : tensor<1x5x4x4xf32>
}

// -----

// CHECK-LABEL: @depthwise_with_multiplier
// CHECK: linalg.depthwise_conv_1d_nwc_wcm {{.*}} -> tensor<1x6x4x2xf32>
func.func @depthwise_with_multiplier(%x: tensor<1x8x4xf32>, %w: tensor<3x1x8xf32>) -> tensor<1x6x8xf32> {
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 4 : i64} : (tensor<1x8x4xf32>, tensor<3x1x8xf32>) -> tensor<1x6x8xf32>
  return %0 : tensor<1x6x8xf32>
}

// -----

// CHECK-LABEL: @groups_have_no_name
// CHECK: linalg.generic {{.*}} ["parallel", "parallel", "parallel", "reduction", "reduction"]
func.func @groups_have_no_name(%x: tensor<1x8x4xf32>, %w: tensor<3x2x8xf32>) -> tensor<1x6x8xf32> {
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<1x8x4xf32>, tensor<3x2x8xf32>) -> tensor<1x6x8xf32>
  return %0 : tensor<1x6x8xf32>
}

// -----

// CHECK-LABEL: @pooling
// CHECK: linalg.pooling_ncw_max
// CHECK-NOT: linalg.pooling
// CHECK: arith.maxui
func.func @pooling(%x: tensor<1x2x8xi8>, %y: tensor<1x2x8xui8>, %i: tensor<i8>, %j: tensor<ui8>) -> (tensor<1x2x7xi8>, tensor<1x2x7xui8>) {
  %0 = "stablehlo.reduce_window"(%x, %i) <{window_dimensions = array<i64: 1, 1, 2>}> ({
  ^bb0(%a: tensor<i8>, %b: tensor<i8>):
    %m = stablehlo.maximum %a, %b : tensor<i8>
    stablehlo.return %m : tensor<i8>
  }) : (tensor<1x2x8xi8>, tensor<i8>) -> tensor<1x2x7xi8>
  %1 = "stablehlo.reduce_window"(%y, %j) <{window_dimensions = array<i64: 1, 1, 2>}> ({
  ^bb0(%a: tensor<ui8>, %b: tensor<ui8>):
    %m = stablehlo.maximum %a, %b : tensor<ui8>
    stablehlo.return %m : tensor<ui8>
  }) : (tensor<1x2x8xui8>, tensor<ui8>) -> tensor<1x2x7xui8>
  return %0, %1 : tensor<1x2x7xi8>, tensor<1x2x7xui8>
}
