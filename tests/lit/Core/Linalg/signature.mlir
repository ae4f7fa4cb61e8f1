// RUN: tenon-opt %s --stablehlo-to-linalg | mlir-opt | FileCheck %s

// Unused arguments and frameworks' notes stay, but not what only Tenon's dialects can parse.
// CHECK: module @model attributes {mhlo.num_replicas = 1 : i32} {
// CHECK-NEXT: func.func @predict(%arg0: tensor<2xf32> {my.name = "unused"}, %arg1: tensor<2xi16>)
// CHECK-SAME: -> (tensor<2xi16> {jax.result_info = "y"}) {
// CHECK: arith.divui
module @model attributes {mhlo.num_replicas = 1 : i32, my.note = [#stablehlo<precision HIGH>]} {
  func.func @predict(%unused: tensor<2xf32> {my.name = "unused"}, %x: tensor<2xui16> {my.type = !stablehlo.token})
      -> (tensor<2xui16> {jax.result_info = "y"}) attributes {my.note = #stablehlo<precision HIGH>} {
    %0 = stablehlo.divide %x, %x : tensor<2xui16>
    return %0 : tensor<2xui16>
  }
}
