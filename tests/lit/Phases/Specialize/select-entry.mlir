// RUN: tenon-opt %s --tenon-select-entry --symbol-dce | FileCheck %s --implicit-check-not=func.func
// RUN: tenon-opt %s --tenon-select-entry=function=other --symbol-dce | FileCheck %s --check-prefix=OTHER --implicit-check-not=func.func
// RUN: not tenon-opt %s --tenon-select-entry=function=absent 2>&1 | FileCheck %s --check-prefix=ABSENT
// RUN: not tenon-opt %s --tenon-select-entry=function=portable 2>&1 | FileCheck %s --check-prefix=PORTABLE
// RUN: tenon-opt %s --tenon-select-entry="function=portable platform-index=2" | FileCheck %s --check-prefix=FIXED
// RUN: not tenon-opt %s --tenon-select-entry=platform-index=0 2>&1 | FileCheck %s --check-prefix=SINGLE

// CHECK: func.func @main
// CHECK: func.func private @helper
// OTHER: func.func @other
// ABSENT: defines no function 'absent'; choose one of 'main', 'helper', 'other', 'portable'
// PORTABLE: does not name its platforms; {{.*}} --platform-index N
// FIXED: func.func @portable() {
// FIXED-NEXT: stablehlo.constant dense<2> : tensor<i32>
// SINGLE: 'main' takes no platform index

func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @helper(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func @helper(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
func.func @other() {
  return
}
func.func @portable(%index: tensor<i32> {jax.global_constant = "_platform_index"}) {
  return
}
