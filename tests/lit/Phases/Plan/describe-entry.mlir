// RUN: tenon-opt %s --tenon-describe-entry --mlir-print-local-scope | FileCheck %s

!t = tensor<?xf32, affine_map<()[s0] -> (s0)>>

//      CHECK: tenon.entry "sin" = @tenon.main
// CHECK-SAME: extents = affine_map<()[s0] -> (s0, s0 * 4)>, kernel_count = 0
//      CHECK: func.func @tenon.main
func.func @sin(%x: !t) {
  %0 = tenon.reshape %x : !t to tensor<?xi8, affine_map<()[s0] -> (s0 * 4)>>
  return
}
