// RUN: tenon-opt %s --cse | FileCheck %s
// RUN: tenon-opt %s --loop-invariant-code-motion | FileCheck %s --check-prefix=HOIST
// RUN: tenon-opt %s --inline | FileCheck %s --check-prefix=INLINE

!t = tensor<f32>

// CHECK-LABEL: @merged(
// CHECK-NEXT: %[[SINE:.*]] = stablehlo.sine
// CHECK-NEXT: %[[CALL:.*]] = stablehlo.custom_call @pure(%[[SINE]])
// CHECK-NEXT: return %[[CALL]], %[[CALL]]
func.func @merged(%x: !t) -> (!t, !t) {
  %0 = stablehlo.sine %x : !t
  %1 = stablehlo.sine %x : !t
  %2 = stablehlo.custom_call @pure(%0) : (!t) -> !t
  %3 = stablehlo.custom_call @pure(%1) : (!t) -> !t
  return %2, %3 : !t, !t
}

// CHECK-LABEL: @kept(
// CHECK-COUNT-2: stablehlo.rng
// CHECK-NEXT: stablehlo.custom_call @print
// CHECK-NEXT: stablehlo.custom_call @fill
// CHECK-NEXT: stablehlo.outfeed
func.func @kept(%x: !t, %shape: tensor<0xi64>, %buffer: memref<f32>, %token: !stablehlo.token) {
  %0 = stablehlo.rng %x, %x, %shape, distribution = UNIFORM : (!t, !t, tensor<0xi64>) -> !t
  %1 = stablehlo.rng %x, %x, %shape, distribution = UNIFORM : (!t, !t, tensor<0xi64>) -> !t
  stablehlo.custom_call @print(%x) {has_side_effect = true} : (!t) -> ()
  stablehlo.custom_call @fill(%buffer) : (memref<f32>) -> ()
  %2 = "stablehlo.outfeed"(%x, %token) : (!t, !stablehlo.token) -> !stablehlo.token
  return
}

// CHECK-LABEL: @regions_have_the_effects_of_their_ops(
// CHECK-NOT: @pure
// CHECK: @print
func.func @regions_have_the_effects_of_their_ops(%i: tensor<i32>) {
  "stablehlo.case"(%i) ({
    stablehlo.custom_call @pure() : () -> ()
    stablehlo.return
  }) : (tensor<i32>) -> ()
  "stablehlo.case"(%i) ({
    stablehlo.custom_call @print() {has_side_effect = true} : () -> ()
    stablehlo.return
  }) : (tensor<i32>) -> ()
  return
}

!known = tensor<?xf32, affine_map<()[s0] -> (s0)>>

// HOIST-LABEL: @only_known_extents_are_speculated(
// HOIST-NEXT: stablehlo.add
// HOIST-NEXT: stablehlo.multiply
// HOIST-NEXT: scf.for
// HOIST-NEXT: stablehlo.subtract
// HOIST-NEXT: stablehlo.while
func.func @only_known_extents_are_speculated(%x: !t, %k: !known, %u: tensor<?xf32>, %p: tensor<i1>, %n: index) {
  scf.for %i = %n to %n step %n {
    %0 = stablehlo.add %x, %x : !t
    %1 = stablehlo.subtract %u, %u : tensor<?xf32>
    %2 = stablehlo.multiply %k, %k : !known
    stablehlo.while()
    cond {
      stablehlo.return %p : tensor<i1>
    } do {
      stablehlo.return
    }
  }
  return
}

func.func private @callee(%x: !t) -> !t {
  %0 = chlo.erf %x : !t -> !t
  %1 = sdy.sharding_constraint %0 <@mesh, []> : !t
  stablehlo.return %1 : !t
}

// INLINE-LABEL: @calls_inline_into_regions(
// INLINE-NEXT: stablehlo.case
// INLINE-NEXT: chlo.erf
// INLINE-NEXT: %[[RESULT:.*]] = sdy.sharding_constraint
// INLINE-NEXT: stablehlo.return %[[RESULT]]
func.func @calls_inline_into_regions(%x: !t, %i: tensor<i32>) -> !t {
  %0 = "stablehlo.case"(%i) ({
    %1 = func.call @callee(%x) : (!t) -> !t
    stablehlo.return %1 : !t
  }) : (tensor<i32>) -> !t
  return %0 : !t
}
