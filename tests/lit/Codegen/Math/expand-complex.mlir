// RUN: tenon-opt %s --tenon-expand-complex | FileCheck %s

// CHECK-LABEL: @parts_flow_from_op_to_op
// CHECK: %[[RE:.*]] = arith.addf %arg0, %arg0
// CHECK: %[[IM:.*]] = arith.addf %arg1, %arg1
// CHECK: %[[NEGATED:.*]] = arith.negf %[[IM]]
// CHECK: %[[RESULT:.*]] = complex.create %[[RE]], %[[NEGATED]]
// CHECK: return %[[RESULT]]
func.func @parts_flow_from_op_to_op(%x: f32, %y: f32) -> complex<f32> {
  %0 = complex.create %x, %y : complex<f32>
  %1 = complex.add %0, %0 : complex<f32>
  %2 = complex.conj %1 : complex<f32>
  return %2 : complex<f32>
}

// CHECK-LABEL: @functions_are_computed_in_f64
// CHECK-NOT: complex.exp
// CHECK: math.exp %{{.*}} : f64
// CHECK-COUNT-2: arith.truncf
func.func @functions_are_computed_in_f64(%z: complex<f32>) -> complex<f32> {
  %0 = complex.exp %z : complex<f32>
  return %0 : complex<f32>
}
