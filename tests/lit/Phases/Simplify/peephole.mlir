// RUN: tenon-opt %s --tenon-peephole | FileCheck %s

// CHECK-LABEL: func.func @small_constants
// CHECK-NEXT: stablehlo.constant dense<[17, 6]> : tensor<2xui32>
// CHECK-NEXT: return
func.func @small_constants() -> tensor<2xui32> {
  %rotations = stablehlo.constant dense<[13, 15, 26, 6]> : tensor<4xui32>
  %width = stablehlo.constant dense<32> : tensor<2xui32>
  %0 = stablehlo.slice %rotations [1:3] : (tensor<4xui32>) -> tensor<2xui32>
  %1 = stablehlo.subtract %width, %0 : tensor<2xui32>
  return %1 : tensor<2xui32>
}

// CHECK-LABEL: func.func @large_constants_stay
// CHECK: stablehlo.iota
// CHECK: stablehlo.multiply
func.func @large_constants_stay() -> tensor<1000xi32> {
  %0 = stablehlo.iota dim = 0 : tensor<1000xi32>
  %1 = stablehlo.multiply %0, %0 : tensor<1000xi32>
  return %1 : tensor<1000xi32>
}

// CHECK-LABEL: func.func @exact_algebra
// CHECK-NEXT: %[[QUARTER:.*]] = stablehlo.constant dense<2.5{{0*}}e-01>
// CHECK-NEXT: %[[R:.*]] = stablehlo.multiply %arg0, %[[QUARTER]]
// CHECK-NEXT: return %[[R]]
func.func @exact_algebra(%x: tensor<f32>) -> tensor<f32> {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %minus_zero = stablehlo.constant dense<-0.0> : tensor<f32>
  %four = stablehlo.constant dense<4.0> : tensor<f32>
  %0 = stablehlo.multiply %one, %x : tensor<f32>
  %1 = stablehlo.add %0, %minus_zero : tensor<f32>
  %2 = stablehlo.convert %1 : (tensor<f32>) -> tensor<f64>
  %3 = stablehlo.convert %2 : (tensor<f64>) -> tensor<f32>
  %4 = stablehlo.divide %3, %four : tensor<f32>
  return %4 : tensor<f32>
}

// CHECK-LABEL: func.func @inexact_algebra_stays
// CHECK: stablehlo.add
// CHECK: stablehlo.divide
// CHECK: stablehlo.multiply
// CHECK-COUNT-2: stablehlo.convert
func.func @inexact_algebra_stays(%x: tensor<f32>) -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %three = stablehlo.constant dense<3.0> : tensor<f32>
  %0 = stablehlo.add %x, %zero : tensor<f32>
  %1 = stablehlo.divide %0, %three : tensor<f32>
  %2 = stablehlo.multiply %1, %zero : tensor<f32>
  %3 = stablehlo.convert %2 : (tensor<f32>) -> tensor<bf16>
  %4 = stablehlo.convert %3 : (tensor<bf16>) -> tensor<f32>
  return %4 : tensor<f32>
}

// CHECK-LABEL: func.func @work_before_broadcast
// CHECK-NEXT: %[[SMALL:.*]] = stablehlo.rsqrt %arg0 : tensor<6xf32>
// CHECK-NEXT: %[[SPLIT:.*]] = stablehlo.reshape %[[SMALL]] {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT: stablehlo.broadcast_in_dim %[[SPLIT]], dims = [0, 1]
// CHECK-NEXT: return
func.func @work_before_broadcast(%x: tensor<6xf32>) -> tensor<2x3x99xf32> {
  %0 = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<6xf32>) -> tensor<1x6xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<1x6xf32>) -> tensor<99x6xf32>
  %2 = stablehlo.rsqrt %1 : tensor<99x6xf32>
  %3 = stablehlo.transpose %2, dims = [1, 0] : (tensor<99x6xf32>) -> tensor<6x99xf32>
  %4 = stablehlo.reshape %3 : (tensor<6x99xf32>) -> tensor<2x3x99xf32>
  return %4 : tensor<2x3x99xf32>
}

// CHECK-LABEL: func.func @slices
// CHECK-NEXT: stablehlo.slice %arg1 [1:4:2]
// CHECK-NEXT: return
func.func @slices(%a: tensor<4xf32>, %b: tensor<4xf32>, %fill: tensor<f32>) -> tensor<2xf32> {
  %0 = stablehlo.concatenate %a, %b, dim = 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  %1 = stablehlo.pad %0, %fill, low = [2], high = [2], interior = [0] : (tensor<8xf32>, tensor<f32>) -> tensor<12xf32>
  %2 = stablehlo.slice %1 [1:12:2] : (tensor<12xf32>) -> tensor<6xf32>
  %3 = stablehlo.slice %2 [3:5] : (tensor<6xf32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK-LABEL: func.func @transposed_product
// CHECK-NEXT: stablehlo.dot_general %arg1, %arg0, contracting_dims = [0] x [0]
// CHECK-NEXT: return
func.func @transposed_product(%a: tensor<4x2xf32>, %b: tensor<4x3xf32>) -> tensor<3x2xf32> {
  %0 = stablehlo.transpose %a, dims = [1, 0] : (tensor<4x2xf32>) -> tensor<2x4xf32>
  %1 = stablehlo.dot_general %0, %b, contracting_dims = [1] x [0] : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @merged_batch
// CHECK-NOT: stablehlo.transpose
// CHECK: stablehlo.dot_general %arg0, {{.*}} batching_dims = [0, 2] x [0, 1], contracting_dims = [3] x [2]
func.func @merged_batch(%a: tensor<2x5x3x4xf32>, %b: tensor<6x4x7xf32>) -> tensor<6x5x7xf32> {
  %0 = stablehlo.transpose %a, dims = [0, 2, 1, 3] : (tensor<2x5x3x4xf32>) -> tensor<2x3x5x4xf32>
  %1 = stablehlo.reshape %0 : (tensor<2x3x5x4xf32>) -> tensor<6x5x4xf32>
  %2 = stablehlo.dot_general %1, %b, batching_dims = [0] x [0], contracting_dims = [2] x [1] : (tensor<6x5x4xf32>, tensor<6x4x7xf32>) -> tensor<6x5x7xf32>
  return %2 : tensor<6x5x7xf32>
}

// CHECK-LABEL: func.func @outer_product
// CHECK: stablehlo.multiply
func.func @outer_product(%a: tensor<2x1xf32>, %b: tensor<1x3xf32>) -> tensor<2x3xf32> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<2x1xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @gather_one_row
// CHECK: stablehlo.dynamic_slice %arg0, {{.*}} sizes = [1, 4]
func.func @gather_one_row(%table: tensor<9x4xf32>, %index: tensor<1xi32>) -> tensor<4xf32> {
  %0 = "stablehlo.gather"(%table, %index) <{dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [0], start_index_map = [0]>, slice_sizes = array<i64: 1, 4>}> : (tensor<9x4xf32>, tensor<1xi32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @scatter_one_row
// CHECK: stablehlo.dynamic_slice %arg0
// CHECK: stablehlo.select {{.*}} tensor<4xf32>
// CHECK: stablehlo.dynamic_update_slice %arg0
func.func @scatter_one_row(%cache: tensor<9x4xf32>, %index: tensor<1xi32>, %row: tensor<4xf32>) -> tensor<9x4xf32> {
  %0 = "stablehlo.scatter"(%cache, %index, %row) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    stablehlo.return %new : tensor<f32>
  }) : (tensor<9x4xf32>, tensor<1xi32>, tensor<4xf32>) -> tensor<9x4xf32>
  return %0 : tensor<9x4xf32>
}

// CHECK-LABEL: func.func @window_may_straddle_the_edge
// CHECK: stablehlo.scatter
func.func @window_may_straddle_the_edge(%x: tensor<9xf32>, %index: tensor<1xi32>, %window: tensor<4xf32>) -> tensor<9xf32> {
  %0 = "stablehlo.scatter"(%x, %index, %window) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    stablehlo.return %new : tensor<f32>
  }) : (tensor<9xf32>, tensor<1xi32>, tensor<4xf32>) -> tensor<9xf32>
  return %0 : tensor<9xf32>
}

// CHECK-LABEL: func.func @conditional_update
// CHECK: %[[OLD:.*]] = stablehlo.dynamic_slice %arg1
// CHECK: %[[CHOSEN:.*]] = stablehlo.select %{{.*}}, %[[OLD]], %arg2
// CHECK: %[[R:.*]] = stablehlo.dynamic_update_slice %arg1, %[[CHOSEN]]
// CHECK: return %[[R]]
func.func @conditional_update(%done: tensor<i1>, %buffer: tensor<99xf32>, %window: tensor<2xf32>, %at: tensor<i32>) -> tensor<99xf32> {
  %0 = stablehlo.dynamic_update_slice %buffer, %window, %at : (tensor<99xf32>, tensor<2xf32>, tensor<i32>) -> tensor<99xf32>
  %1 = stablehlo.broadcast_in_dim %done, dims = [] : (tensor<i1>) -> tensor<99xi1>
  %2 = stablehlo.select %1, %buffer, %0 : tensor<99xi1>, tensor<99xf32>
  return %2 : tensor<99xf32>
}

// CHECK-LABEL: func.func @scaled_keys
// CHECK-NOT: stablehlo.transpose
// CHECK: %[[SCALED:.*]] = stablehlo.multiply %arg1
// CHECK-NEXT: stablehlo.dot_general %arg0, %[[SCALED]], contracting_dims = [1] x [1]
func.func @scaled_keys(%q: tensor<2x4xf32>, %k: tensor<3x4xf32>) -> tensor<2x3xf32> {
  %scale = stablehlo.constant dense<0.3> : tensor<4x3xf32>
  %0 = stablehlo.transpose %k, dims = [1, 0] : (tensor<3x4xf32>) -> tensor<4x3xf32>
  %1 = stablehlo.multiply %0, %scale : tensor<4x3xf32>
  %2 = stablehlo.dot_general %q, %1, contracting_dims = [1] x [0] : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}

// The start is clamped to 3.
// CHECK-LABEL: func.func @update_of_a_splat
// CHECK: stablehlo.pad %arg0, %{{.*}}, low = [3, 1], high = [0, 2], interior = [0, 0]
func.func @update_of_a_splat(%x: tensor<2x2xf32>) -> tensor<5x5xf32> {
  %ones = stablehlo.constant dense<1.0> : tensor<5x5xf32>
  %row = stablehlo.constant dense<9> : tensor<i32>
  %column = stablehlo.constant dense<1> : tensor<i32>
  %0 = stablehlo.dynamic_update_slice %ones, %x, %row, %column : (tensor<5x5xf32>, tensor<2x2xf32>, tensor<i32>, tensor<i32>) -> tensor<5x5xf32>
  return %0 : tensor<5x5xf32>
}
