// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @top_k_of_too_few(%x: tensor<3xf32>) {
  // expected-error @below {{expects k to fit in shape [3], but found [4]}}
  %0:2 = chlo.top_k(%x, k = 4) : tensor<3xf32> -> (tensor<4xf32>, tensor<4xi32>)
  return
}

// -----

func.func @no_common_shape(%x: tensor<3x4xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{expects shapes that broadcast together, but found [3, 4] and [3]}}
  %0 = chlo.broadcast_add %x, %y : (tensor<3x4xf32>, tensor<3xf32>) -> tensor<3x4xf32>
  return
}

// -----

func.func @group_count(%x: tensor<3x4xf32>, %w: tensor<2x4x5xf32>, %g: tensor<3xi32>) {
  // expected-error @below {{expects group_sizes to have shape [2], but found [3]}}
  %0 = "chlo.ragged_dot"(%x, %w, %g) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>} : (tensor<3x4xf32>, tensor<2x4x5xf32>, tensor<3xi32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @precision_count(%x: tensor<3x4xf32>, %w: tensor<2x4x5xf32>, %g: tensor<2xi32>) {
  // expected-error @below {{expects at most 2 precisions, but found 3}}
  %0 = "chlo.ragged_dot"(%x, %w, %g) {precision_config = [#chlo<precision HIGH>, #chlo<precision HIGH>, #chlo<precision HIGH>], ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>} : (tensor<3x4xf32>, tensor<2x4x5xf32>, tensor<2xi32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @scan_length(%x: tensor<3xf32>) {
  // expected-error @below {{expects the size of the scanned dimension to be 3, but found 4}}
  %0 = chlo.scan(%x) inits () dimension=0 {
  ^bb0(%slice: tensor<f32>):
    stablehlo.return %slice : tensor<f32>
  } : (tensor<3xf32>) -> tensor<4xf32>
  return
}
