// RUN: tenon-opt %s --tenon-emulate-narrow-floats | FileCheck %s --implicit-check-not='{{f16|f8E}}'
// RUN: tenon-opt %s --tenon-emulate-narrow-floats=native-half | FileCheck %s --check-prefix=NATIVE

// CHECK-LABEL: @loops_carry_codes(%arg0: vector<4xi16>, %arg1: index) -> vector<4xi16>
// CHECK: arith.constant dense<16256> : vector<4xi16>
// CHECK: scf.for {{.*}} -> (vector<4xi16>)
// CHECK: arith.addf %{{.*}} : vector<4xf32>
// CHECK: arith.trunci %{{.*}} : vector<4xi32> to vector<4xi16>
func.func @loops_carry_codes(%x: vector<4xbf16>, %n: index) -> vector<4xbf16> {
  %one = arith.constant dense<1.0> : vector<4xbf16>
  %0 = scf.for %i = %n to %n step %n iter_args(%sum = %one) -> vector<4xbf16> {
    %1 = arith.addf %sum, %x : vector<4xbf16>
    scf.yield %1 : vector<4xbf16>
  }
  return %0 : vector<4xbf16>
}

// CHECK-LABEL: @moves_do_not_round
// CHECK-NEXT: arith.constant 56 : i8
// CHECK-NEXT: arith.select %{{.*}} : i8
// CHECK-NEXT: return
func.func @moves_do_not_round(%p: i1, %x: f8E4M3FN) -> f8E4M3FN {
  %one = arith.constant 1.0 : f8E4M3FN
  %0 = arith.select %p, %x, %one : f8E4M3FN
  return %0 : f8E4M3FN
}

// NATIVE-LABEL: @half_product
// NATIVE: arith.extf %{{.*}} : f16 to f32
// NATIVE: arith.mulf
// NATIVE: arith.truncf %{{.*}} : f32 to f16
func.func @half_product(%x: f16) -> f16 {
  %0 = arith.mulf %x, %x : f16
  return %0 : f16
}

// NATIVE-LABEL: @double_is_rounded_once
// NATIVE-NOT: {{f32|truncf}}
// NATIVE: return
func.func @double_is_rounded_once(%x: f64) -> f16 {
  %0 = arith.truncf %x : f64 to f16
  return %0 : f16
}
