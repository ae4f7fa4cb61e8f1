// RUN: tenon-opt %s --tenon-lower-buffers | FileCheck %s

// CHECK: func.func private @k(%arg0: !llvm.ptr {llvm.noalias}, %arg1: !llvm.ptr)
func.func private @k(%p: !llvm.ptr {llvm.noalias}) { return }

tenon.entry "f" = @f {kernel_count = 1} : (tensor<i64>) -> tensor<2xi32>
// CHECK-LABEL: func.func @f
//  CHECK-SAME: (%[[ARGUMENTS:.*]]: !llvm.ptr, %[[RESULTS:.*]]: !llvm.ptr, %[[FRAME:.*]]: !llvm.ptr) -> i32
func.func @f(%x: !llvm.ptr, %out: !llvm.ptr) {
  // CHECK: llvm.load %[[ARGUMENTS]]
  %n = tenon.load %x[affine_map<() -> (0)>] : i64
  %ok = arith.trunci %n : i64 to i1
  //      CHECK: cf.cond_br
  //      CHECK: %[[STATUS:.*]] = llvm.call @tenon_fail_check(%[[FRAME]],
  // CHECK-NEXT: return %[[STATUS]]
  tenon.check %ok, "{0} is even" (%n)

  // The address is computed outside the loop, and the flag is read inside.
  // CHECK: %[[A:.*]] = llvm.getelementptr %{{.*}}[64]
  // CHECK: scf.while
  // CHECK: llvm.load %{{.*}} atomic monotonic
  // CHECK: call @k(%[[A]], %[[FRAME]])
  scf.while : () -> () {
    scf.condition(%ok)
  } do {
    %a = tenon.arena affine_map<() -> (64)>
    tenon.run @k writes(%a)
    scf.yield
  }

  // CHECK: %[[C:.*]] = llvm.mlir.addressof @tenon.constant.0
  // CHECK: %[[OUT:.*]] = llvm.load %[[RESULTS]]
  // CHECK: "llvm.intr.memcpy"(%[[OUT]], %[[C]],
  %c = tenon.data dense<[1, 2]> : tensor<2xi32>
  tenon.copy %c to %out, affine_map<() -> (8)>
  return
}
// CHECK: llvm.mlir.global external hidden constant @tenon.constant.0() {{.*}} tenon.contents = dense<[1, 2]>
