// RUN: tenon-opt %s --tenon-offer-named-ops | FileCheck %s

// Only the first composite has every mark of the serializer.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: = chlo.erf
// CHECK-COUNT-3: = call
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.composite "chlo.erf" %x {decomposition = @chlo.erf.impl, version = 1 : i32} : (tensor<4xf32>) -> tensor<4xf32>
  %1 = stablehlo.composite "chlo.erf" %0 {decomposition = @chlo.erf.impl, version = 2 : i32} : (tensor<4xf32>) -> tensor<4xf32>
  %2 = stablehlo.composite "chlo.erf" %1 {decomposition = @mine, version = 1 : i32} : (tensor<4xf32>) -> tensor<4xf32>
  %3 = stablehlo.composite "chlo.erf" %2 {composite_attributes = {scale = 2.0}, decomposition = @chlo.erf.impl, version = 1 : i32} : (tensor<4xf32>) -> tensor<4xf32>
  return %3 : tensor<4xf32>
}
func.func private @chlo.erf.impl(tensor<4xf32>) -> tensor<4xf32>
func.func private @mine(tensor<4xf32>) -> tensor<4xf32>

// CHECK-LABEL: func.func @by_element
// CHECK-NEXT: = chlo.mulhi
// CHECK-NEXT: = call @chlo.acos.impl
func.func @by_element(%i: tensor<4xui32>, %z: tensor<complex<f32>>) {
  %0 = stablehlo.composite "chlo.mulhi" %i, %i {decomposition = @chlo.mulhi.impl, version = 1 : i32} : (tensor<4xui32>, tensor<4xui32>) -> tensor<4xui32>
  %1 = stablehlo.composite "chlo.acos" %z {decomposition = @chlo.acos.impl, version = 1 : i32} : (tensor<complex<f32>>) -> tensor<complex<f32>>
  return
}
func.func private @chlo.mulhi.impl(tensor<4xui32>, tensor<4xui32>) -> tensor<4xui32>
func.func private @chlo.acos.impl(tensor<complex<f32>>) -> tensor<complex<f32>>
