// RUN: tenon-opt %s --canonicalize=disable-patterns=stablehlo | FileCheck %s

!t = tensor<1x4xf32>

// CHECK-LABEL: @identities(
// CHECK-NEXT: return %arg0
func.func @identities(%x: !t, %y: !t, %s: tensor<f32>, %i: tensor<i32>) -> !t {
  %0 = stablehlo.reshape %x : (!t) -> !t
  %1 = stablehlo.convert %0 : !t
  %2 = stablehlo.bitcast_convert %1 : (!t) -> !t
  %3 = stablehlo.transpose %2, dims = [0, 1] : (!t) -> !t
  %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1] : (!t) -> !t
  %5 = stablehlo.slice %4 [0:1:3, 0:4] : (!t) -> !t
  %6 = stablehlo.pad %5, %s, low = [0, 0], high = [0, 0], interior = [0, 0] : (!t, tensor<f32>) -> !t
  %7 = stablehlo.concatenate %6, dim = 1 : (!t) -> !t
  %8 = stablehlo.reverse %7, dims = [0] : !t
  %9 = stablehlo.dynamic_slice %8, %i, %i, sizes = [1, 4] : (!t, tensor<i32>, tensor<i32>) -> !t
  %10 = stablehlo.dynamic_update_slice %y, %9, %i, %i : (!t, !t, tensor<i32>, tensor<i32>) -> !t
  %11 = stablehlo.tuple %y, %10 : tuple<!t, !t>
  %12 = stablehlo.get_tuple_element %11[1] : (tuple<!t, !t>) -> !t
  %false = stablehlo.constant dense<false> : tensor<1x4xi1>
  %13 = stablehlo.select %false, %y, %12 : tensor<1x4xi1>, !t
  return %13 : !t
}

!square = tensor<4x4xf32>

// CHECK-LABEL: @same_type_but_moved(
// CHECK-NEXT: stablehlo.transpose
// CHECK-NEXT: stablehlo.broadcast_in_dim
// CHECK-NEXT: stablehlo.pad
// CHECK-NEXT: stablehlo.reverse
func.func @same_type_but_moved(%x: !square, %s: tensor<f32>) -> !square {
  %0 = stablehlo.transpose %x, dims = [1, 0] : (!square) -> !square
  %1 = stablehlo.broadcast_in_dim %0, dims = [1, 0] : (!square) -> !square
  %2 = stablehlo.pad %1, %s, low = [1, 0], high = [-1, 0], interior = [0, 0] : (!square, tensor<f32>) -> !square
  %3 = stablehlo.reverse %2, dims = [0] : !square
  return %3 : !square
}

!some = tensor<?xf32>

// CHECK-LABEL: @equal_types_do_not_mean_equal_extents(
// CHECK-NEXT: stablehlo.slice
// CHECK-NEXT: stablehlo.dynamic_update_slice
// CHECK-NEXT: stablehlo.reverse
func.func @equal_types_do_not_mean_equal_extents(%x: !some, %i: tensor<i32>) -> !some {
  %0 = stablehlo.slice %x [0:2] : (!some) -> !some
  %1 = stablehlo.dynamic_update_slice %x, %0, %i : (!some, !some, tensor<i32>) -> !some
  %2 = stablehlo.reverse %1, dims = [0] : !some
  return %2 : !some
}

// CHECK-LABEL: @splat(
// CHECK-NEXT: %[[C:.*]] = stablehlo.constant dense<7> : tensor<2x1xui8>
// CHECK-NEXT: return %[[C]]
func.func @splat() -> tensor<2x1xui8> {
  %0 = stablehlo.constant dense<7> : tensor<ui8>
  %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<ui8>) -> tensor<6xui8>
  %2 = stablehlo.reshape %1 : (tensor<6xui8>) -> tensor<2x3xui8>
  %3 = stablehlo.transpose %2, dims = [1, 0] : (tensor<2x3xui8>) -> tensor<3x2xui8>
  %4 = stablehlo.slice %3 [1:3, 0:1] : (tensor<3x2xui8>) -> tensor<2x1xui8>
  return %4 : tensor<2x1xui8>
}

// CHECK-LABEL: @other_constants_stay(
// CHECK: stablehlo.reverse
// CHECK: stablehlo.pad
// CHECK: stablehlo.broadcast_in_dim
func.func @other_constants_stay(%s: tensor<i32>) -> (tensor<2xi32>, tensor<1xi32>, tensor<3xi32>, tensor<?xi32, affine_map<()[s0] -> (s0)>>) {
  %list = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %ones = stablehlo.constant dense<1> : tensor<1xi32>
  %0 = stablehlo.reverse %list, dims = [0] : tensor<2xi32>
  %1 = stablehlo.pad %ones, %s, low = [2], high = [0], interior = [0] : (tensor<1xi32>, tensor<i32>) -> tensor<3xi32>
  %2 = stablehlo.broadcast_in_dim %ones, dims = [0] : (tensor<1xi32>) -> tensor<?xi32, affine_map<()[s0] -> (s0)>>
  return %0, %ones, %1, %2 : tensor<2xi32>, tensor<1xi32>, tensor<3xi32>, tensor<?xi32, affine_map<()[s0] -> (s0)>>
}

// CHECK-LABEL: @extents(
// CHECK-NEXT: stablehlo.constant dense<5> : tensor<i32>
// CHECK-NEXT: stablehlo.get_dimension_size %arg0, dim = 1
// CHECK-NEXT: stablehlo.get_dimension_size %arg0, dim = 2
func.func @extents(%x: tensor<5x?x4294967296xi8>) -> (tensor<i32>, tensor<i32>, tensor<i32>) {
  %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<5x?x4294967296xi8>) -> tensor<i32>
  %1 = stablehlo.get_dimension_size %x, dim = 1 : (tensor<5x?x4294967296xi8>) -> tensor<i32>
  %2 = stablehlo.get_dimension_size %x, dim = 2 : (tensor<5x?x4294967296xi8>) -> tensor<i32>
  return %0, %1, %2 : tensor<i32>, tensor<i32>, tensor<i32>
}
