// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @broadcast_extent(%x: tensor<2xf32>) {
  // expected-error @below {{expects operand dimension 0 to have size 1 or 3, but found 2}}
  %0 = stablehlo.broadcast_in_dim %x, dims = [0] : (tensor<2xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @broadcast_to_unknown(%x: tensor<f32>) {
  // expected-error @below {{expects the result to have a static shape, but found tensor<?xf32>}}
  %0 = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f32>) -> tensor<?xf32>
  return
}

// -----

func.func @reshape_count(%x: tensor<6xf32>) {
  // expected-error @below {{expects the number of result elements to be 6, but found 8}}
  %0 = stablehlo.reshape %x : (tensor<6xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @transpose_repeats(%x: tensor<2x2xf32>) {
  // expected-error @below {{expects the permuted dimensions to be distinct, but found 1 twice}}
  %0 = stablehlo.transpose %x, dims = [1, 1] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @slice_beyond(%x: tensor<4xf32>) {
  // expected-error @below {{expects limit_indices to fit in shape [4], but found [5]}}
  %0 = stablehlo.slice %x [1:5] : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @slice_backwards(%x: tensor<4xf32>) {
  // expected-error @below {{expects the limit of a range to be at least 3, but found 2}}
  %0 = stablehlo.slice %x [3:2] : (tensor<4xf32>) -> tensor<0xf32>
  return
}

// -----

func.func @pad_wraps_around(%x: tensor<257xf32>, %s: tensor<f32>) {
  // expected-error @below {{expects the padded operand to have at most}}
  %0 = stablehlo.pad %x, %s, low = [0], high = [0], interior = [72057594037927935] : (tensor<257xf32>, tensor<f32>) -> tensor<1xf32>
  return
}

// -----

func.func @pad_removes_too_much(%x: tensor<2xf32>, %s: tensor<f32>) {
  // expected-error @below {{expects the padded size to be at least 0, but found -1}}
  %0 = stablehlo.pad %x, %s, low = [-3], high = [0], interior = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<?xf32>
  return
}

// -----

func.func @concatenate_sides(%x: tensor<2x3xf32>, %y: tensor<2x4xf32>) {
  // expected-error @below {{expects every input to have shape [?, 3], but found [2, 4]}}
  %0 = stablehlo.concatenate %x, %y, dim = 0 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @constant_shape_disagrees(%x: tensor<6xf32>) {
  %shape = stablehlo.constant dense<2> : tensor<2xi32>
  // expected-error @below {{expects the number of result elements to be 6, but found 4}}
  %0 = stablehlo.dynamic_reshape %x, %shape : (tensor<6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @size_that_looks_dynamic(%x: tensor<4xf32>, %i: tensor<i32>) {
  // expected-error @below {{expects sizes that are known, or stated by the result's type}}
  %0 = stablehlo.dynamic_slice %x, %i, sizes = [-9223372036854775808] : (tensor<4xf32>, tensor<i32>) -> tensor<?xf32>
  return
}

// -----

func.func @update_too_large(%x: tensor<4xf32>, %u: tensor<5xf32>, %i: tensor<i32>) {
  // expected-error @below {{expects the update to fit in shape [4], but found [5]}}
  %0 = stablehlo.dynamic_update_slice %x, %u, %i : (tensor<4xf32>, tensor<5xf32>, tensor<i32>) -> tensor<4xf32>
  return
}

// -----

func.func @gather_index_length(%x: tensor<9xf32>, %at: tensor<5x2xi32>) {
  // expected-error @below {{expects the length of start_index_map to be 2, but found 1}}
  %0 = "stablehlo.gather"(%x, %at) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>} : (tensor<9xf32>, tensor<5x2xi32>) -> tensor<5xf32>
  return
}

// -----

func.func @gather_collapses_a_wide_slice(%x: tensor<9xf32>, %at: tensor<5xi32>) {
  // expected-error @below {{expects a slice size of at most 1 in collapsed or batching dimension 0, but found 2}}
  %0 = "stablehlo.gather"(%x, %at) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 2>} : (tensor<9xf32>, tensor<5xi32>) -> tensor<5xf32>
  return
}

// -----

func.func @scatter_window(%x: tensor<3xf32>, %at: tensor<1xi32>, %u: tensor<4xf32>) {
  // expected-error @below {{expects the update window to fit in shape [3], but found [4]}}
  %0 = "stablehlo.scatter"(%x, %at, %u) ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    stablehlo.return %new : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], scatter_dims_to_operand_dims = [0]>} : (tensor<3xf32>, tensor<1xi32>, tensor<4xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @contracted_extents(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects the contracting dimensions of rhs to have shape [3], but found [2]}}
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @einsum_extents(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects the size of 'j' to be 3, but found 2}}
  %0 = stablehlo.einsum %a, %a, config = "ij,jk->ik" : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @convolution_windows(%x: tensor<1x7x1xf32>, %k: tensor<2x1x1xf32>) {
  // expected-error @below {{expects the result to have type tensor<1x3x1xf32>, but found tensor<1x4x1xf32>}}
  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2]} {batch_group_count = 1, feature_group_count = 1} : (tensor<1x7x1xf32>, tensor<2x1x1xf32>) -> tensor<1x4x1xf32>
  return
}

// -----

func.func @convolution_without_groups(%x: tensor<1x1xf32>) {
  // expected-error @below {{expects feature_group_count to be at least 1, but found 0}}
  %0 = stablehlo.convolution(%x, %x) dim_numbers = [b, f]x[i, o]->[b, f], window = {} {batch_group_count = 1, feature_group_count = 0} : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @convolution_letters(%x: tensor<1x1xf32>) {
  // expected-error @below {{expected each of b, f, 0, 1, ... once}}
  %0 = stablehlo.convolution(%x, %x) dim_numbers = [b, b]x[i, o]->[b, f], window = {} : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @half_spectrum(%x: tensor<4xcomplex<f32>>) {
  // expected-error @below {{expects the operand to have shape [5], but found [4]}}
  %0 = stablehlo.fft %x, type = IRFFT, length = [8] : (tensor<4xcomplex<f32>>) -> tensor<8xf32>
  return
}

// -----

func.func @repeated_replica(%x: tensor<4xf32>) {
  // expected-error @below {{expects replica ids to be distinct, but found 0 twice}}
  %0 = "stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<0> : tensor<1x2xi64>} : (tensor<4xf32>) -> tensor<8xf32>
  return
}
