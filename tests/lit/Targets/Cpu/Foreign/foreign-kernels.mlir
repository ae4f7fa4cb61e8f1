// RUN: tenon-opt %s --tenon-outline-foreign | FileCheck %s
// RUN: tenon-opt %s --tenon-outline-foreign --tenon-form-kernels --tenon-plan --tenon-lower-foreign | FileCheck %s --check-prefix=LOWERED

// A scalar crosses StableHLO in a tensor, and a constant is copied into the kernel that uses it.
// CHECK-LABEL: func @main
// CHECK-NEXT: %[[FIRST:.*]] = tenon.launch @{{.*}}(%arg0) : (tensor<8xf32>) -> tensor<f32>
// CHECK-NEXT: %[[NEGATED:.*]] = stablehlo.negate
// CHECK-NEXT: tenon.launch @{{.*}}(%[[FIRST]], %[[NEGATED]])
// CHECK-NEXT: return

// LOWERED-NOT: memref
// LOWERED: func private @foreign({{.*}}: !llvm.ptr {llvm.noalias}
// LOWERED-NOT: memref
// LOWERED: tenon.scratch
// LOWERED-NOT: memref
func.func @main(%x: tensor<8xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %first = tensor.extract %x[%c0] : tensor<8xf32>
  %negated = stablehlo.negate %x : tensor<8xf32>
  %inserted = tensor.insert %first into %negated[%c0] : tensor<8xf32>
  %even = tensor.extract_slice %inserted[0] [4] [2] : tensor<8xf32> to tensor<4xf32>
  return %even : tensor<4xf32>
}
