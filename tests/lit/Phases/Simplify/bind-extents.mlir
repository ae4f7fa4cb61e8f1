// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tenon-bind-extents --tenon-prune --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func.func @shared_symbols(
// CHECK-SAME: %arg0: tensor<?x4xf32, affine_map<()[s0] -> (s0, 4)>>,
// CHECK-SAME: %arg1: tensor<?x4xf32, affine_map<()[s0] -> (s0, 4)>>,
// CHECK-SAME: %arg2: tensor<4x?xf32, affine_map<()[s0, s1] -> (4, s1)>>)
// CHECK-SAME: -> tensor<?x?xf32, affine_map<()[s0, s1] -> (s0, s1)>>
// CHECK-NOT: tenon.check
func.func @shared_symbols(%a: tensor<?x4xf32>, %b: tensor<?x?xf32>, %w: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = stablehlo.add %a, %b : (tensor<?x4xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  %1 = stablehlo.dot %0, %w : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: func.func @shape_arithmetic
// CHECK: stablehlo.reshape %arg0 {{.*}} -> tensor<?xf32, affine_map<()[s0] -> (s0 * 4)>>
// CHECK-NOT: stablehlo.multiply
func.func @shape_arithmetic(%x: tensor<?x4xf32>) -> tensor<?xf32> {
  %rows = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x4xf32>) -> tensor<i32>
  %columns = stablehlo.get_dimension_size %x, dim = 1 : (tensor<?x4xf32>) -> tensor<i32>
  %count = stablehlo.multiply %columns, %rows : tensor<i32>
  %shape = stablehlo.reshape %count : (tensor<i32>) -> tensor<1xi32>
  %0 = stablehlo.dynamic_reshape %x, %shape : (tensor<?x4xf32>, tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

// CHECK-LABEL: func.func @size_as_data
// CHECK: %[[WIDE:.*]] = tenon.extent affine_map<()[s0] -> (s0)>
// CHECK: %[[SIZE:.*]] = arith.trunci %[[WIDE]]
// CHECK: tensor.from_elements %[[SIZE]]
// CHECK: tenon.check {{.*}}stablehlo.get_dimension_size{{.*}}expected at most
func.func @size_as_data(%x: tensor<?xf32>) -> tensor<i32> {
  %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// -----

// CHECK-LABEL: func.func @checked
// CHECK: arith.cmpi eq
// CHECK: tenon.check {{.*}}"'stablehlo.add' found a size of {0} and expected {1}"
// CHECK: arith.cmpi sge
// CHECK: tenon.check {{.*}}"'stablehlo.slice' found a size of {0} and expected at least {1}"
// CHECK: stablehlo.reshape %arg1 {{.*}} -> tensor<?xf32, affine_map<()[s0] -> (s0 * 2)>>
func.func @checked(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<3xf32> {
  %0 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %1 = stablehlo.add %0, %y : tensor<?xf32>
  %2 = stablehlo.slice %1 [2:5] : (tensor<?xf32>) -> tensor<3xf32>
  return %2 : tensor<3xf32>
}

// -----

// CHECK-LABEL: func.func @assertions(
// CHECK-SAME: affine_map<()[s0] -> (s0)>>, %arg1: tensor<?xf32, affine_map<()[s0] -> (s0)>>)
// CHECK-NOT: "equal"
// CHECK: tenon.check {{.*}}"{0} is too small"
func.func @assertions(%x: tensor<?xf32>, %y: tensor<?xf32>) {
  %a = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %b = stablehlo.get_dimension_size %y, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %same = stablehlo.compare EQ, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%same) {error_message = "equal", has_side_effect = true} : (tensor<i1>) -> ()
  %one = stablehlo.constant dense<1> : tensor<i32>
  %some = stablehlo.compare GE, %a, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%some, %a) {error_message = "{0} is too small", has_side_effect = true} : (tensor<i1>, tensor<i32>) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @constant_shapes
// CHECK-SAME: -> tensor<7xf32>
// CHECK: stablehlo.pad {{.*}} low = [1], high = [2], interior = [0]
func.func @constant_shapes(%x: tensor<4xf32>, %fill: tensor<f32>) -> tensor<?xf32> {
  %low = stablehlo.constant dense<1> : tensor<1xi64>
  %high = stablehlo.constant dense<2> : tensor<1xi64>
  %none = stablehlo.constant dense<0> : tensor<1xi64>
  %0 = stablehlo.dynamic_pad %x, %fill, %low, %high, %none : (tensor<4xf32>, tensor<f32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @data_dependent(%shape: tensor<1xi32>) -> tensor<?xf32> {
  // expected-error @below {{'stablehlo.dynamic_iota' is supported only with shape operands that are constants}}
  %0 = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @growing_carry(%go: tensor<i1>, %start: tensor<?xf32>, %more: tensor<1xf32>) -> tensor<?xf32> {
  %end = stablehlo.while(%x = %start) : tensor<?xf32> cond {
    stablehlo.return %go : tensor<i1>
  } do {
    %longer = stablehlo.concatenate %x, %more, dim = 0 : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>
    // expected-error @below {{found a size of s0 + 1 and expected s0}}
    // expected-note @below {{one library for every size}}
    stablehlo.return %longer : tensor<?xf32>
  }
  return %end : tensor<?xf32>
}
