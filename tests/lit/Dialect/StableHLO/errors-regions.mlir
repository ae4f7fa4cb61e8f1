// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @narrower_accumulator(%x: tensor<4xf32>, %s: tensor<f32>) {
  // expected-error @below {{expects the body to work on f32 or a wider type of its kind, but found tensor<f16>}}
  %0 = stablehlo.reduce(%x init: %s) across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f16>
   reducer(%a: tensor<f16>, %b: tensor<f16>) {
    stablehlo.return %a : tensor<f16>
  }
  return
}

// -----

func.func @applies_an_ordered_op(%x: tensor<4xf32>, %s: tensor<f32>) {
  // expected-error @below {{expected a commutative stablehlo op after 'applies', but found stablehlo.subtract}}
  %0 = stablehlo.reduce(%x init: %s) applies stablehlo.subtract across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @unpaired_operand(%x: tensor<4xf32>, %s: tensor<f32>) {
  // expected-error @below {{expects as many initial values as inputs, but found 3 operands}}
  %0 = "stablehlo.reduce"(%x, %s, %s) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %a : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<f32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @zero_stride(%x: tensor<4xf32>, %s: tensor<f32>) {
  // expected-error @below {{expects window strides to be at least 1, but found 0}}
  %0 = "stablehlo.reduce_window"(%x, %s) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %a : tensor<f32>
  }) {window_dimensions = array<i64: 2>, window_strides = array<i64: 0>} : (tensor<4xf32>, tensor<f32>) -> tensor<3xf32>
  return
}

// -----

func.func @unterminated_comparator(%x: tensor<4xf32>) {
  // expected-error @below {{expects the comparator to end with stablehlo.return}}
  %0 = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  }) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @branches_disagree(%p: tensor<i1>, %x: tensor<f32>) {
  // expected-error @below {{expects the results of branch 1 to be (tensor<f32>), but found (tensor<i1>)}}
  %0 = "stablehlo.if"(%p) ({
    stablehlo.return %x : tensor<f32>
  }, {
    stablehlo.return %p : tensor<i1>
  }) : (tensor<i1>) -> tensor<f32>
  return
}

// -----

func.func @carry_changes_shape(%p: tensor<i1>, %x: tensor<?xf32>, %y: tensor<5xf32>) {
  // expected-error @below {{expects the results of the body to be (tensor<4xf32>), but found (tensor<5xf32>)}}
  %0 = "stablehlo.while"(%x) ({
  ^bb0(%a: tensor<4xf32>):
    stablehlo.return %p : tensor<i1>
  }, {
  ^bb0(%a: tensor<4xf32>):
    stablehlo.return %y : tensor<5xf32>
  }) : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @return_from_function(%x: tensor<f32>) {
  // expected-error @below {{expects the function's results (), but found (tensor<f32>)}}
  stablehlo.return %x : tensor<f32>
}

// -----

func.func @unqualified_name() {
  // expected-error @below {{expects a name like "my_library.my_op", but found "op"}}
  stablehlo.composite "op" {decomposition = @unqualified_name} : () -> ()
  return
}

// -----

func.func @missing_decomposition() {
  // expected-error @below {{expects a function @nowhere, but the module has none}}
  stablehlo.composite "my.op" {decomposition = @nowhere} : () -> ()
  return
}

// -----

func.func @alias_of_another_type(%x: tensor<4xf32>) {
  // expected-error @below {{expects an aliased result to have type tensor<4xf32>, but found tensor<5xf32>}}
  %0 = stablehlo.custom_call @f(%x) {output_operand_aliases = [#stablehlo.output_operand_alias<operand_index = 0>]} : (tensor<4xf32>) -> tensor<5xf32>
  return
}
