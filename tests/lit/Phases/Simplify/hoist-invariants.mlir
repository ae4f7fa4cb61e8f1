// RUN: tenon-opt %s --tenon-hoist-invariants --tenon-prune | FileCheck %s

// The exponential is worth storing. The broadcast and the widening conversion are not.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: stablehlo.broadcast_in_dim
// CHECK-NEXT: stablehlo.exponential
// CHECK-NEXT: stablehlo.while
// CHECK: do {
// CHECK-NEXT: stablehlo.broadcast_in_dim
// CHECK-NEXT: stablehlo.convert
func.func @main(%go: tensor<i1>, %x0: tensor<9x99xf32>, %row: tensor<99xf32>, %w: tensor<9x99xbf16>) -> tensor<9x99xf32> {
  %end = stablehlo.while(%x = %x0) : tensor<9x99xf32> cond {
    stablehlo.return %go : tensor<i1>
  } do {
    %rows = stablehlo.broadcast_in_dim %row, dims = [1] : (tensor<99xf32>) -> tensor<9x99xf32>
    %gain = stablehlo.exponential %rows : tensor<9x99xf32>
    %wide = stablehlo.convert %w : (tensor<9x99xbf16>) -> tensor<9x99xf32>
    %0 = stablehlo.multiply %x, %gain : tensor<9x99xf32>
    %1 = stablehlo.add %0, %rows : tensor<9x99xf32>
    %2 = stablehlo.add %1, %wide : tensor<9x99xf32>
    stablehlo.return %2 : tensor<9x99xf32>
  }
  return %end : tensor<9x99xf32>
}
