// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tenon-expand-math | FileCheck %s
// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tenon-expand-math=fma=false \
// RUN:   | FileCheck %s --check-prefix=NOFMA

// CHECK-LABEL: @common_functions_are_inline
// CHECK-NOT: {{math.(exp|log|tanh|erf|pow)|call|scf\.}}
// CHECK: return
// NOFMA-LABEL: @common_functions_are_inline
// NOFMA-NOT: math.fma
// NOFMA: call @exp
func.func @common_functions_are_inline(%x: vector<7xf32>) -> vector<7xf32> {
  %0 = math.exp %x : vector<7xf32>
  %1 = math.log1p %0 : vector<7xf32>
  %2 = math.tanh %1 : vector<7xf32>
  %3 = math.erfc %2 : vector<7xf32>
  %4 = math.powf %3, %x : vector<7xf32>
  return %4 : vector<7xf32>
}

// CHECK-LABEL: @rarer_functions_are_inline
// CHECK-NOT: {{math.(a?(sin|cos|tan)|cbrt)|call|scf\.}}
// CHECK: return
func.func @rarer_functions_are_inline(%x: vector<4xf64>) -> vector<4xf64> {
  %0 = math.cbrt %x : vector<4xf64>
  %1 = math.asin %0 : vector<4xf64>
  %2 = math.acos %1 : vector<4xf64>
  %3 = math.atan %2 : vector<4xf64>
  %4 = math.atan2 %3, %x : vector<4xf64>
  %5 = math.sinh %4 : vector<4xf64>
  %6 = math.cosh %5 : vector<4xf64>
  %7 = math.asinh %6 : vector<4xf64>
  %8 = math.acosh %7 : vector<4xf64>
  %9 = math.atanh %8 : vector<4xf64>
  return %9 : vector<4xf64>
}

// CHECK-LABEL: @huge_quotients_take_a_branch
// CHECK-NOT: {{remf|call}}
// CHECK: scf.if
// CHECK: call @tenon.huge.fmod
func.func @huge_quotients_take_a_branch(%x: vector<8xf32>, %y: vector<8xf32>) -> vector<8xf32> {
  %0 = arith.remf %x, %y : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: @constant_power
// CHECK: %[[SQUARE:.*]] = arith.mulf %arg0, %arg0
// CHECK-NEXT: return %[[SQUARE]]
func.func @constant_power(%x: vector<4xf64>) -> vector<4xf64> {
  %two = arith.constant 2.0 : f64
  %0 = vector.broadcast %two : f64 to vector<4xf64>
  %1 = math.powf %x, %0 : vector<4xf64>
  return %1 : vector<4xf64>
}

// CHECK-LABEL: @huge_angles_take_a_branch
// CHECK: %[[ANY:.*]] = vector.reduction <or>
// CHECK: scf.if %[[ANY]]
// CHECK: call @tenon.huge.sin
// CHECK: else
func.func @huge_angles_take_a_branch(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.sin %x : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: @rare_functions_are_called_in_f64
// CHECK: scf.for
// CHECK: arith.extf %{{.*}} : f32 to f64
// CHECK: call @log10
// CHECK: func.func private @sin(f64) -> f64 attributes {passthrough = ["cold"]}
// CHECK: func.func private @log10(f64) -> f64
func.func @rare_functions_are_called_in_f64(%x: vector<8xbf16>) -> vector<8xbf16> {
  %0 = math.log10 %x : vector<8xbf16>
  return %0 : vector<8xbf16>
}

// -----

// expected-error @below {{the name 'tan' is needed for the C library's function}}
func.func @tan(%x: f64) -> f64 {
  %0 = math.tan %x : f64
  return %0 : f64
}
