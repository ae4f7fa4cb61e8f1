// RUN: tenon-opt %s --tenon-simplify | tenon-opt | FileCheck %s

// x[1 : min(n, 512)], where an assertion decides the minimum.
// CHECK: #[[$SHORTER:.*]] = affine_map<()[s0] -> (s0 - 1)>
// CHECK-LABEL: func.func @main
// CHECK: stablehlo.slice %arg0 [1:?] {{.*}} -> tensor<?xf32, #[[$SHORTER]]>
// CHECK-NOT: gather
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %most = stablehlo.constant dense<512> : tensor<i32>
  %fits = stablehlo.compare GE, %most, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%fits) {error_message = "too long", has_side_effect = true} : (tensor<i1>) -> ()
  %end = stablehlo.minimum %n, %most : tensor<i32>
  %limit = stablehlo.reshape %end : (tensor<i32>) -> tensor<1xi32>
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %y = stablehlo.real_dynamic_slice %x, %one, %limit, %one : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
