// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tenon-lower-quantized | FileCheck %s

!q = !quant.uniform<u8:f32, 0.5:128>

// CHECK-LABEL: func @moves(%arg0: tensor<2x3xui8>) -> tensor<3x2xui8>
// CHECK-NEXT: stablehlo.transpose %arg0
// CHECK-NEXT: return
func.func @moves(%x: tensor<2x3x!q>) -> tensor<3x2x!q> {
  %0 = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3x!q>) -> tensor<3x2x!q>
  return %0 : tensor<3x2x!q>
}

// -----

!q = !quant.uniform<i8:f32, 0.5>

// Zero points of 0 cost nothing.
// CHECK-LABEL: func @computes
// CHECK-NOT: stablehlo.subtract
// CHECK: stablehlo.multiply
// CHECK: stablehlo.tanh {{.*}} : tensor<f32>
// CHECK: stablehlo.divide
// CHECK-NOT: stablehlo.add
// CHECK: stablehlo.clamp
// CHECK-NEXT: stablehlo.round_nearest_even
// CHECK-NEXT: stablehlo.convert {{.*}} -> tensor<i8>
// CHECK-NEXT: return
func.func @computes(%x: tensor<!q>) -> tensor<!q> {
  %0 = stablehlo.tanh %x : tensor<!q>
  return %0 : tensor<!q>
}

// -----

func.func @no_zero(%x: tensor<!quant.uniform<i8:f8E8M0FNU, 0.5>>) {
  // expected-error @below {{expected an expressed type that has a zero and a sign}}
  %0 = stablehlo.abs %x : tensor<!quant.uniform<i8:f8E8M0FNU, 0.5>>
  return
}
