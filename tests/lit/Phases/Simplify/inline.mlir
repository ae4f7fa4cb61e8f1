// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tenon-inline --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s --implicit-check-not=func.func

// CHECK-LABEL: func.func @nested
// CHECK-NEXT: %[[A:.*]] = stablehlo.negate %arg0 {{.*}} loc(callsite("leaf" at callsite("first" at "top")))
// CHECK-NEXT: %[[B:.*]] = stablehlo.negate %[[A]] {{.*}} loc(callsite("leaf" at callsite("second" at "top")))
// CHECK-NEXT: return %[[B]]
func.func @nested(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @twice(%x) : (tensor<f32>) -> tensor<f32> loc("top")
  return %0 : tensor<f32>
}
func.func private @twice(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @once(%x) : (tensor<f32>) -> tensor<f32> loc("first")
  %1 = call @once(%0) : (tensor<f32>) -> tensor<f32> loc("second")
  return %1 : tensor<f32>
}
func.func private @once(%x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.negate %x : tensor<f32> loc("leaf")
  return %0 : tensor<f32>
}

// -----

func.func @main() {
  call @ping() : () -> ()
  return
}
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  // expected-error @below {{recursion is not supported: 'ping' calls itself}}
  call @ping() : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @below {{function 'elsewhere' has no body}}
  call @elsewhere() : () -> ()
  return
}
func.func private @elsewhere()
