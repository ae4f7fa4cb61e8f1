// Each op prints as it is written, also after a trip through the generic form or bytecode.
// RUN: tenon-opt %s | FileCheck %s --strict-whitespace
// RUN: tenon-opt %s --mlir-print-op-generic | tenon-opt | FileCheck %s
// RUN: tenon-opt %s --emit-bytecode | tenon-opt | FileCheck %s

// CHECK-LABEL: @elements(
func.func @elements(%x: tensor<4xf32>, %d: tensor<?xf32>, %s: tensor<f32>, %p: tensor<i1>) {
  // CHECK: stablehlo.add %{{[^ ]+}}, %{{[^ ]+}} : tensor<4xf32>
  %0 = stablehlo.add %x, %x : tensor<4xf32>
  // CHECK: stablehlo.subtract %{{[^ ]+}}, %{{[^ ]+}} : (tensor<4xf32>, tensor<?xf32>) -> tensor<4xf32>
  %1 = stablehlo.subtract %x, %d : (tensor<4xf32>, tensor<?xf32>) -> tensor<4xf32>
  // CHECK: stablehlo.complex %{{[^ ]+}}, %{{[^ ]+}} : tensor<4xcomplex<f32>>
  %2 = stablehlo.complex %x, %x : tensor<4xcomplex<f32>>
  // CHECK: stablehlo.abs %{{[^ ]+}} : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
  %3 = stablehlo.abs %2 : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
  // CHECK: stablehlo.compare LT, %{{[^ ]+}}, %{{[^ ]+}}, TOTALORDER
  %4 = stablehlo.compare LT, %x, %x, TOTALORDER : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  // CHECK: stablehlo.select %{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}} : tensor<i1>, tensor<4xf32>
  %5 = stablehlo.select %p, %x, %x : tensor<i1>, tensor<4xf32>
  // CHECK: stablehlo.select %{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}} : (tensor<4xi1>, tensor<4xf32>, tensor<?xf32>) -> tensor<4xf32>
  %6 = stablehlo.select %4, %x, %d : (tensor<4xi1>, tensor<4xf32>, tensor<?xf32>) -> tensor<4xf32>
  // CHECK: stablehlo.clamp %{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}} : (tensor<f32>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %7 = stablehlo.clamp %s, %x, %s : (tensor<f32>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  // CHECK: stablehlo.reduce_precision %{{[^ ]+}}, format = e5m10 : tensor<4xf32>
  %8 = stablehlo.reduce_precision %x, format = e5m10 : tensor<4xf32>
  // CHECK: stablehlo.bitcast_convert %{{[^ ]+}} : (tensor<4xf32>) -> tensor<4x2xui16>
  %9 = stablehlo.bitcast_convert %x : (tensor<4xf32>) -> tensor<4x2xui16>
  // CHECK: stablehlo.tanh %{{[^ ]+}} {result_accuracy = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<4xf32>
  %10 = stablehlo.tanh %x {result_accuracy = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<4xf32>
  return
}

// CHECK-LABEL: @constants(
func.func @constants() {
  // CHECK: stablehlo.constant dense<[1, 2]> : tensor<2xui8>
  %0 = stablehlo.constant dense<[1, 2]> : tensor<2xui8>
  // CHECK: stablehlo.constant dense_resource<weights> : tensor<2xf32>
  %1 = stablehlo.constant dense_resource<weights> : tensor<2xf32>
  // CHECK: stablehlo.constant() <{value = dense<3> : tensor<i8>}> : () -> tensor<!quant.uniform<i8:f32, 5.000000e-01>>
  %2 = stablehlo.constant() <{value = dense<3> : tensor<i8>}> : () -> tensor<!quant.uniform<i8:f32, 5.000000e-01>>
  // CHECK: stablehlo.iota dim = 1 : tensor<2x3xi32>
  %3 = stablehlo.iota dim = 1 : tensor<2x3xi32>
  return
}

// CHECK-LABEL: @shapes(
func.func @shapes(%x: tensor<4x6xf32>, %s: tensor<f32>, %i: tensor<i32>) {
  // CHECK: stablehlo.broadcast_in_dim %{{[^ ]+}}, dims = [2, 0]
  %0 = stablehlo.broadcast_in_dim %x, dims = [2, 0] : (tensor<4x6xf32>) -> tensor<6x5x4xf32>
  // CHECK: stablehlo.transpose %{{[^ ]+}}, dims = [1, 0]
  %1 = stablehlo.transpose %x, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
  // CHECK: stablehlo.reverse %{{[^ ]+}}, dims = [1] : tensor<4x6xf32>
  %2 = stablehlo.reverse %x, dims = [1] : tensor<4x6xf32>
  // CHECK: stablehlo.slice %{{[^ ]+}} [1:3, 0:5:2]
  %3 = stablehlo.slice %x [1:3, 0:5:2] : (tensor<4x6xf32>) -> tensor<2x3xf32>
  // CHECK: stablehlo.pad %{{[^ ]+}}, %{{[^ ]+}}, low = [-1, 0], high = [0, 2], interior = [1, 0]
  %4 = stablehlo.pad %x, %s, low = [-1, 0], high = [0, 2], interior = [1, 0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<6x8xf32>
  // CHECK: stablehlo.concatenate %{{[^ ]+}}, %{{[^ ]+}}, dim = 0
  %5 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
  // CHECK: stablehlo.dynamic_slice %{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}}, sizes = [2, 2]
  %6 = stablehlo.dynamic_slice %x, %i, %i, sizes = [2, 2] : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<2x2xf32>
  // CHECK: stablehlo.dynamic_slice %{{[^ ]+}},{{ +}}sizes = []
  %7 = stablehlo.dynamic_slice %s, sizes = [] : (tensor<f32>) -> tensor<f32>
  // CHECK: stablehlo.set_dimension_size %{{[^ ]+}}, %{{[^ ]+}}, dim = 0 : (tensor<4x6xf32>, tensor<i32>) -> tensor<?x6xf32, #stablehlo.bounds<4, ?>>
  %8 = stablehlo.set_dimension_size %x, %i, dim = 0 : (tensor<4x6xf32>, tensor<i32>) -> tensor<?x6xf32, #stablehlo.bounds<4, ?>>
  return
}

// CHECK-LABEL: @run_time_extents(
func.func @run_time_extents(%x: tensor<?xf32, affine_map<()[s0] -> (s0)>>, %y: tensor<?x8xf32>) {
  // CHECK: stablehlo.broadcast_in_dim %{{[^ ]+}}, dims = [0]
  %0 = stablehlo.broadcast_in_dim %x, dims = [0] : (tensor<?xf32, affine_map<()[s0] -> (s0)>>) -> tensor<?x8xf32, affine_map<()[s0] -> (s0, 8)>>
  // CHECK: stablehlo.add %{{[^ ]+}}, %{{[^ ]+}}
  %1 = stablehlo.add %0, %y : (tensor<?x8xf32, affine_map<()[s0] -> (s0, 8)>>, tensor<?x8xf32>) -> tensor<?x8xf32>
  // CHECK: stablehlo.reshape %{{[^ ]+}}
  %2 = stablehlo.reshape %0 : (tensor<?x8xf32, affine_map<()[s0] -> (s0, 8)>>) -> tensor<?xf32, affine_map<()[s0] -> (s0 * 8)>>
  // CHECK: stablehlo.iota dim = 0 : tensor<?xi32, #
  %3 = stablehlo.iota dim = 0 : tensor<?xi32, affine_map<()[s0] -> (s0)>>
  return
}

// CHECK-LABEL: @indexing(
func.func @indexing(%x: tensor<9x4xf32>, %at: tensor<5x1xi32>) {
  // CHECK: "stablehlo.gather"(%{{[^ ]+}}, %{{[^ ]+}}) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 4>}>
  %0 = "stablehlo.gather"(%x, %at) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 4>}> : (tensor<9x4xf32>, tensor<5x1xi32>) -> tensor<5x4xf32>
  // CHECK: "stablehlo.scatter"(%{{[^ ]+}}, %{{[^ ]+}}, %{{[^ ]+}}) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  %1 = "stablehlo.scatter"(%x, %at, %0) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    // CHECK: stablehlo.return %{{[^ ]+}} : tensor<f32>
    stablehlo.return %new : tensor<f32>
  // CHECK: })
  }) : (tensor<9x4xf32>, tensor<5x1xi32>, tensor<5x4xf32>) -> tensor<9x4xf32>
  return
}

// CHECK-LABEL: @products(
func.func @products(%a: tensor<2x3x4xf32>, %b: tensor<2x4x5xf32>, %v: tensor<4xf32>, %k: tensor<6x3x2xf32>) {
  // CHECK: stablehlo.dot_general %{{[^ ]+}}, %{{[^ ]+}}, batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = [HIGH, DEFAULT]
  %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = [HIGH, DEFAULT] : (tensor<2x3x4xf32>, tensor<2x4x5xf32>) -> tensor<2x3x5xf32>
  // CHECK: stablehlo.dot_general %{{[^ ]+}}, %{{[^ ]+}}, contracting_dims = [] x [], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false>
  %1 = stablehlo.dot_general %v, %v, contracting_dims = [] x [], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  // CHECK: stablehlo.dot %{{[^ ]+}}, %{{[^ ]+}}, precision = [HIGHEST, HIGHEST]
  %2 = stablehlo.dot %v, %v, precision = [HIGHEST, HIGHEST] : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>
  // CHECK: stablehlo.einsum %{{[^ ]+}}, %{{[^ ]+}}, config = "bij,bjk->ki"
  %3 = stablehlo.einsum %a, %b, config = "bij,bjk->ki" : (tensor<2x3x4xf32>, tensor<2x4x5xf32>) -> tensor<5x3xf32>
  // CHECK: stablehlo.convolution(%{{[^ ]+}}, %{{[^ ]+}}) dim_numbers = [b, f, 0]x[o, i, 0]->[0, b, f], window = {stride = [2], pad = {{\[\[}}1, -1]], lhs_dilate = [3], rhs_dilate = [2], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
  %4 = stablehlo.convolution(%a, %k) dim_numbers = [b, f, 0]x[o, i, 0]->[0, b, f], window = {stride = [2], pad = [[1, -1]], lhs_dilate = [3], rhs_dilate = [2], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x3x4xf32>, tensor<6x3x2xf32>) -> tensor<4x2x6xf32>
  // CHECK: stablehlo.fft %{{[^ ]+}}, type = RFFT, length = [3, 4]
  %5 = stablehlo.fft %a, type = RFFT, length = [3, 4] : (tensor<2x3x4xf32>) -> tensor<2x3x3xcomplex<f32>>
  // CHECK: stablehlo.cholesky %{{[^ ]+}}, lower = true : tensor<4x4xf32>
  %6 = stablehlo.cholesky %1, lower = true : tensor<4x4xf32>
  return
}

// CHECK-LABEL: @reductions(
func.func @reductions(%x: tensor<4x6xf32>, %n: tensor<4x6xi32>, %s: tensor<f32>, %i: tensor<i32>) {
  // CHECK: stablehlo.reduce(%{{[^ ]+}} init: %{{[^ ]+}}) applies stablehlo.maximum across dimensions = [0]
  %0 = stablehlo.reduce(%x init: %s) applies stablehlo.maximum across dimensions = [0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<6xf32>
  // CHECK: stablehlo.reduce(%{{[^ ]+}} init: %{{[^ ]+}}), (%{{[^ ]+}} init: %{{[^ ]+}}) across dimensions = [1]
  %1:2 = stablehlo.reduce(%x init: %s), (%n init: %i) across dimensions = [1] : (tensor<4x6xf32>, tensor<4x6xi32>, tensor<f32>, tensor<i32>) -> (tensor<4xf32>, tensor<4xi32>)
   // CHECK: reducer(%{{[^ ]+}}: tensor<f32>, %{{[^ ]+}}: tensor<f32>) (%{{[^ ]+}}: tensor<i32>, %{{[^ ]+}}: tensor<i32>)  {
   reducer(%a: tensor<f32>, %b: tensor<f32>) (%c: tensor<i32>, %d: tensor<i32>)  {
    // CHECK: stablehlo.return %{{[^ ]+}}, %{{[^ ]+}} : tensor<f32>, tensor<i32>
    stablehlo.return %b, %c : tensor<f32>, tensor<i32>
  }
  // `applies` would lose the wider accumulator.
  // CHECK: stablehlo.reduce(%{{[^ ]+}} init: %{{[^ ]+}}) across dimensions = [0, 1]
  %2 = stablehlo.reduce(%x init: %s) across dimensions = [0, 1] : (tensor<4x6xf32>, tensor<f32>) -> tensor<f64>
   // CHECK: reducer(%{{[^ ]+}}: tensor<f64>, %{{[^ ]+}}: tensor<f64>)  {
   reducer(%a: tensor<f64>, %b: tensor<f64>)  {
    // CHECK: stablehlo.add %{{[^ ]+}}, %{{[^ ]+}} : tensor<f64>
    %sum = stablehlo.add %a, %b : tensor<f64>
    // CHECK: stablehlo.return %{{[^ ]+}} : tensor<f64>
    stablehlo.return %sum : tensor<f64>
  }
  return
}

// CHECK-LABEL: @control(
func.func @control(%x: tensor<4xf32>, %p: tensor<i1>, %t: !stablehlo.token) -> tensor<4xf32> {
  // CHECK: stablehlo.while(%{{[^ ]+}} = %{{[^ ]+}}, %{{[^ ]+}} = %{{[^ ]+}}) : tensor<4xf32>, !stablehlo.token attributes {note}
  %0:2 = stablehlo.while(%a = %x, %b = %t) : tensor<4xf32>, !stablehlo.token attributes {note}
  // CHECK: cond {
  cond {
    // CHECK: stablehlo.return %{{[^ ]+}} : tensor<i1>
    stablehlo.return %p : tensor<i1>
  // CHECK: } do {
  } do {
    // CHECK: stablehlo.return %{{[^ ]+}}, %{{[^ ]+}} : tensor<4xf32>, !stablehlo.token
    stablehlo.return %a, %b : tensor<4xf32>, !stablehlo.token
  }
  // The pretty form would lose the types of the arguments.
  // CHECK: "stablehlo.while"(%{{[^ ]+}}) ({
  %1 = "stablehlo.while"(%x) ({
  ^bb0(%a: tensor<?xf32>):
    // CHECK: stablehlo.return %{{[^ ]+}} : tensor<i1>
    stablehlo.return %p : tensor<i1>
  }, {
  ^bb0(%a: tensor<?xf32>):
    // CHECK: stablehlo.return %{{[^ ]+}} : tensor<?xf32>
    stablehlo.return %a : tensor<?xf32>
  // CHECK: }) : (tensor<4xf32>) -> tensor<4xf32>
  }) : (tensor<4xf32>) -> tensor<4xf32>
  // CHECK: stablehlo.tuple %{{[^ ]+}}, %{{[^ ]+}} : tuple<tensor<4xf32>, !stablehlo.token>
  %2 = stablehlo.tuple %x, %t : tuple<tensor<4xf32>, !stablehlo.token>
  // CHECK: stablehlo.get_tuple_element %{{[^ ]+}}[1] : (tuple<tensor<4xf32>, !stablehlo.token>) -> !stablehlo.token
  %3 = stablehlo.get_tuple_element %2[1] : (tuple<tensor<4xf32>, !stablehlo.token>) -> !stablehlo.token
  // CHECK: stablehlo.optimization_barrier %{{[^ ]+}}, %{{[^ ]+}} : tensor<4xf32>, !stablehlo.token
  %4:2 = stablehlo.optimization_barrier %x, %t : tensor<4xf32>, !stablehlo.token
  // CHECK: stablehlo.after_all %{{[^ ]+}}, %{{[^ ]+}} : !stablehlo.token
  %5 = stablehlo.after_all %t, %3 : !stablehlo.token
  // CHECK: stablehlo.after_all{{ +}}: !stablehlo.token
  %6 = stablehlo.after_all : !stablehlo.token
  // CHECK: stablehlo.return %{{[^ ]+}} : tensor<4xf32>
  stablehlo.return %x : tensor<4xf32>
}

// CHECK-LABEL: @twice(
func.func private @twice(tensor<4xf32>) -> tensor<4xf32>

// CHECK-LABEL: @calls(
func.func @calls(%x: tensor<4xf32>, %m: memref<4xf32>) {
  // CHECK: stablehlo.composite "my.twice" %{{[^ ]+}} {composite_attributes = {k = 2 : i64}, decomposition = @twice, version = 1 : i32}
  %0 = stablehlo.composite "my.twice" %x {composite_attributes = {k = 2 : i64}, decomposition = @twice, version = 1 : i32} : (tensor<4xf32>) -> tensor<4xf32>
  // CHECK: stablehlo.composite "my.twice" %{{[^ ]+}} ({
  %1 = stablehlo.composite "my.twice" %x ({
    // CHECK: stablehlo.return %{{[^ ]+}} : tensor<4xf32>
    stablehlo.return %x : tensor<4xf32>
  // CHECK: }) {decomposition = @twice}
  }) {decomposition = @twice} : (tensor<4xf32>) -> tensor<4xf32>
  // CHECK: stablehlo.custom_call @"in place"(%{{[^ ]+}}) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]} : (memref<4xf32>) -> memref<4xf32>
  %2 = stablehlo.custom_call @"in place"(%m) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]} : (memref<4xf32>) -> memref<4xf32>
  // CHECK: stablehlo.custom_call @""() : () -> ()
  stablehlo.custom_call @""() : () -> ()
  return
}

// CHECK-LABEL: @collectives(
func.func @collectives(%x: tensor<4xf32>) {
  // CHECK: "stablehlo.all_gather"(%{{[^ ]+}}) <{all_gather_dim = 0 : i64, replica_groups = #stablehlo.replica_group_mesh_axes<mesh = #stablehlo.mesh<axes=[<name = "x", size = 2>]>, axes = [#stablehlo.axis_ref<name = "x">]>}>
  %0 = "stablehlo.all_gather"(%x) <{all_gather_dim = 0 : i64, replica_groups = #stablehlo.replica_group_mesh_axes<mesh = #stablehlo.mesh<axes=[<name = "x", size = 2>]>, axes = [#stablehlo.axis_ref<name = "x">]>}> : (tensor<4xf32>) -> tensor<8xf32>
  // CHECK: "stablehlo.async_start"(%{{[^ ]+}}) ({
  %1 = "stablehlo.async_start"(%x) ({
  ^bb0(%a: tensor<4xf32>):
    // CHECK: "stablehlo.collective_permute"(%{{[^ ]+}}) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, source_target_pairs = dense<{{\[\[}}0, 1]]> : tensor<1x2xi64>}>
    %moved = "stablehlo.collective_permute"(%a) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<4xf32>) -> tensor<4xf32>
    // CHECK: stablehlo.return %{{[^ ]+}} : tensor<4xf32>
    stablehlo.return %moved : tensor<4xf32>
  // CHECK: }) : (tensor<4xf32>) -> !stablehlo.future<tensor<4xf32>>
  }) : (tensor<4xf32>) -> !stablehlo.future<tensor<4xf32>>
  return
}

// Other spellings of the same attributes.
// CHECK-LABEL: @respelled(
// CHECK-SAME: #stablehlo.bounds<?, 3>
func.func @respelled(%x: tensor<2x?xf32, #stablehlo.type_extensions<bounds = [?, 3]>>, %y: tensor<1x1x1xf32>) {
  // CHECK: window = {reverse = [false]}
  %0 = stablehlo.convolution(%y, %y) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {reverse = [0], stride = [], pad = []} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x1xf32>, tensor<1x1x1xf32>) -> tensor<1x1x1xf32>
  // CHECK: bad = #stablehlo.conv<raw input_batch_dimension = 7, input_feature_dimension = 0,
  // CHECK-SAME: good = #stablehlo.conv<[f, b]x[o, i]->[b, f]>
  return {bad = #stablehlo.conv<raw input_batch_dimension = 7>,
          good = #stablehlo.conv<raw input_batch_dimension = 1, kernel_input_feature_dimension = 1, output_feature_dimension = 1>}
}

{-# dialect_resources: {builtin: {weights: "0x040000000000803F00000040"}} #-}
