// RUN: tenon-opt %s --tenon-name-algorithms | FileCheck %s

// CHECK-LABEL: @solve
// CHECK: %[[L:.*]] = stablehlo.custom_call @stablehlo.cholesky(%arg0)
// CHECK-SAME: backend_config = {lower = true}
// CHECK: stablehlo.custom_call @stablehlo.triangular_solve(%[[L]], %arg1)
// CHECK-SAME: {diag = 78 : ui8, side = 82 : ui8, trans_x = 67 : ui8, uplo = 76 : ui8}
func.func @solve(%a: tensor<3x3xf32>, %b: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %l = stablehlo.cholesky %a, lower = true : tensor<3x3xf32>
  %x = "stablehlo.triangular_solve"(%l, %b) {left_side = false, lower = true,
      unit_diagonal = false, transpose_a = #stablehlo<transpose ADJOINT>}
      : (tensor<3x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %x : tensor<2x3xf32>
}
