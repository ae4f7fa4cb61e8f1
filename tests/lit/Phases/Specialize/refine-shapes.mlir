// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tenon-refine-shapes=extents=6 --symbol-dce | FileCheck %s --implicit-check-not="?" --implicit-check-not=dynamic_ --implicit-check-not=shape_assertion

// A function is copied once for each way to call it, and constants pass in and out.
// CHECK-LABEL: func.func @calls(%{{.*}}: tensor<6xf32>) -> (tensor<3xf32>, tensor<6xf32>, tensor<3xf32>)
// CHECK: call @[[HALF:count.*]]({{.*}} -> tensor<3xf32>
// CHECK: call @[[WHOLE:count.*]]({{.*}} -> tensor<6xf32>
// CHECK: call @[[HALF]](
// CHECK-COUNT-2: stablehlo.iota
// CHECK-NOT: stablehlo.iota
func.func @calls(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %half = call @halve(%n) : (tensor<i32>) -> tensor<i32>
  %fits = stablehlo.compare LT, %half, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%fits) {error_message = "", has_side_effect = true} : (tensor<i1>) -> ()
  %a = call @count(%half) : (tensor<i32>) -> tensor<?xf32>
  %b = call @count(%n) : (tensor<i32>) -> tensor<?xf32>
  %c = call @count(%half) : (tensor<i32>) -> tensor<?xf32>
  return %a, %b, %c : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}
func.func private @halve(%n: tensor<i32>) -> tensor<i32> {
  %two = stablehlo.constant dense<2> : tensor<i32>
  %half = stablehlo.divide %n, %two : tensor<i32>
  return %half : tensor<i32>
}
func.func private @count(%n: tensor<i32>) -> tensor<?xf32> {
  %shape = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %0 = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

// A composite keeps its operands, and a custom call loses those that hold shapes.
// CHECK-LABEL: func.func @named
// CHECK: stablehlo.composite "my.op" {{.*}} : (tensor<i32>, tensor<6xf32>) -> tensor<6xf32>
// CHECK: stablehlo.custom_call @mine(%{{[a-z0-9]*}}) : (tensor<6xf32>) -> tensor<6xf32>
func.func @named(%x: tensor<?xf32>) -> tensor<?xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %y = stablehlo.composite "my.op" %n, %x {decomposition = @body} : (tensor<i32>, tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func private @body(%n: tensor<i32> {jax.global_constant = "n"}, %x: tensor<?xf32>) -> tensor<?xf32> {
  %shape = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %y = stablehlo.custom_call @mine(%x, %shape) {indices_of_shape_operands = dense<1> : tensor<1xi64>} : (tensor<?xf32>, tensor<1xi32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// Only the branch that a shape chooses must fit it. An index out of range chooses the last.
// CHECK-LABEL: func.func @branch(%{{.*}}: tensor<6xf32>) -> tensor<6xf32>
// CHECK-NEXT: stablehlo.negate
// CHECK-NEXT: return
func.func @branch(%x: tensor<?xf32>) -> tensor<?xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %y = "stablehlo.case"(%n) ({
    %0 = stablehlo.slice %x [0:9] : (tensor<?xf32>) -> tensor<9xf32>
    stablehlo.return %0 : tensor<9xf32>
  }, {
    %0 = stablehlo.negate %x : tensor<?xf32>
    stablehlo.return %0 : tensor<?xf32>
  }) : (tensor<i32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: func.func @bounded(%{{.*}}: tuple<tensor<6xf32>>) -> tensor<4x1xf32>
// CHECK: stablehlo.slice %{{.*}} [0:4]
!bounded = tensor<?xf32, #stablehlo.bounds<8>>
func.func @bounded(%t: tuple<!bounded>) -> tensor<?x1xf32, #stablehlo.bounds<8, ?>> {
  %x = stablehlo.get_tuple_element %t[0] : (tuple<!bounded>) -> !bounded
  %four = stablehlo.constant dense<4> : tensor<i32>
  %y = stablehlo.set_dimension_size %x, %four, dim = 0 : (!bounded, tensor<i32>) -> !bounded
  %z = stablehlo.reshape %y : (!bounded) -> tensor<?x1xf32, #stablehlo.bounds<8, ?>>
  return %z : tensor<?x1xf32, #stablehlo.bounds<8, ?>>
}

// -----

// expected-error @below {{has the shape [6] where its type is 'tensor<?xf32, #stablehlo.bounds<5>>'}}
func.func @past_the_bound(%x: tensor<?xf32, #stablehlo.bounds<5>>) {
  return
}

// -----

func.func @assertion(%x: tensor<?xf32>) {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %least = stablehlo.constant dense<7> : tensor<i32>
  %fits = stablehlo.compare GE, %n, %least : (tensor<i32>, tensor<i32>) -> tensor<i1>
  // expected-error @below {{expected 7, found 6; {2} {x} stay}}
  stablehlo.custom_call @shape_assertion(%fits, %n, %least) {error_message = "expected {1}, found {0}; {2} {x} stay", has_side_effect = true} : (tensor<i1>, tensor<i32>, tensor<i32>) -> ()
  return
}

// -----

func.func @growing(%x: tensor<?xf32>, %again: tensor<i1>) -> tensor<?xf32> {
  // expected-error @below {{a carry that changes shape, from 'tensor<6xf32>' to 'tensor<12xf32>'}}
  %y = stablehlo.while(%carry = %x) : tensor<?xf32>
  cond {
    stablehlo.return %again : tensor<i1>
  } do {
    %0 = stablehlo.concatenate %carry, %carry, dim = 0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    stablehlo.return %0 : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

// -----

func.func @recursive(%x: tensor<?xf32>) {
  call @again(%x) : (tensor<?xf32>) -> ()
  return
}
func.func private @again(%x: tensor<?xf32>) {
  %0 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  // expected-error @below {{recursion is not supported: 'again' calls itself}}
  call @again(%0) : (tensor<?xf32>) -> ()
  return
}
