// RUN: tenon-opt %s --stablehlo-control-flow-to-scf | FileCheck %s

// CHECK-LABEL: @loop
// CHECK: scf.while (%[[X:.*]] = %arg0)
// CHECK:   %[[GO:.*]] = tensor.extract %arg1[]
// CHECK:   scf.condition(%[[GO]]) %[[X]]
// CHECK:   scf.yield
func.func @loop(%x: tensor<8xf32>, %go: tensor<i1>) -> tensor<8xf32> {
  %0 = stablehlo.while(%y = %x) : tensor<8xf32> cond {
    stablehlo.return %go : tensor<i1>
  } do {
    %1 = stablehlo.negate %y : tensor<8xf32>
    stablehlo.return %1 : tensor<8xf32>
  }
  return %0 : tensor<8xf32>
}

// An index out of range takes the last branch.
// CHECK-LABEL: @choice
// CHECK: scf.index_switch
// CHECK-NEXT: case 0 {
// CHECK-NEXT:   scf.yield %arg1
// CHECK: default {
// CHECK-NEXT:   scf.yield %arg2
func.func @choice(%i: tensor<i32>, %a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %0 = "stablehlo.case"(%i) ({
    stablehlo.return %a : tensor<8xf32>
  }, {
    stablehlo.return %b : tensor<8xf32>
  }) : (tensor<i32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
