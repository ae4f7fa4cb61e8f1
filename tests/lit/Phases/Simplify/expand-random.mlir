// RUN: tenon-opt %s --tenon-expand-random | FileCheck %s

// Ten words take three blocks of Philox, and no loop.
// CHECK-LABEL: @philox
// CHECK: stablehlo.iota dim = 0 : tensor<3xui64>
// CHECK-NOT: stablehlo.while
// CHECK: stablehlo.concatenate {{.*}} -> tensor<3x4xui32>
// CHECK-NOT: rng_bit_generator
func.func @philox(%state: tensor<2xui64>) -> tensor<2x5xui32> {
  %next, %bits = stablehlo.rng_bit_generator %state, algorithm = PHILOX
      : (tensor<2xui64>) -> (tensor<2xui64>, tensor<2x5xui32>)
  return %bits : tensor<2x5xui32>
}
