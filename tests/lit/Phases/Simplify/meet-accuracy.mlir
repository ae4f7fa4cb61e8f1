// RUN: tenon-opt %s --tenon-meet-accuracy | FileCheck %s

#loose = #stablehlo.result_accuracy<ulps = 3, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>
#tight = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>

// Only a bound that the usual code may miss costs anything.
// CHECK-LABEL: @bounds
// CHECK-NEXT: stablehlo.exponential %arg0 {{.*}} tensor<4xf32>
// CHECK-NEXT: stablehlo.convert %arg0 : (tensor<4xf32>) -> tensor<4xf64>
// CHECK-NEXT: stablehlo.exponential %{{.*}} : tensor<4xf64>
// CHECK-NEXT: stablehlo.convert %{{.*}} : (tensor<4xf64>) -> tensor<4xf32>
func.func @bounds(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %0 = stablehlo.exponential %x {result_accuracy = #loose} : tensor<4xf32>
  %1 = stablehlo.exponential %x {result_accuracy = #tight} : tensor<4xf32>
  return %0, %1 : tensor<4xf32>, tensor<4xf32>
}
