// RUN: tenon-opt %s --tenon-insert-probes=hook=4096 | FileCheck %s

func.func private @kernel(%p: !llvm.ptr) { return }

// CHECK-LABEL: func.func @f
func.func @f(%in: !llvm.ptr, %out: !llvm.ptr) {
  // CHECK: %[[ADDRESS:.*]] = arith.constant 4096
  // CHECK: llvm.inttoptr %[[ADDRESS]]
  // CHECK: %[[ENTER:.*]] = llvm.load
  // CHECK: %[[IS_ON:.*]] = llvm.icmp "ne" %[[ENTER]]
  // CHECK: scf.if %[[IS_ON]]
  // CHECK:   llvm.call %[[ENTER]](%{{.*}}, %c1_i64
  // CHECK: tenon.copy
  tenon.copy %in to %out, affine_map<() -> (64)>
  // One probe ends the copy and starts the kernel.
  // CHECK-NOT: llvm.call
  // CHECK: tenon.arena
  %buffer = tenon.arena affine_map<() -> (0)>
  // CHECK: llvm.call %{{.*}}(%{{.*}}, %c2_i64
  // CHECK: tenon.run @kernel
  // CHECK: llvm.call %{{.*}}(%{{.*}}, %c0_i64
  tenon.run @kernel writes(%buffer)
  // CHECK: tenon.load
  %p = tenon.load %buffer[affine_map<() -> (0)>] : i1
  // CHECK: scf.if
  // CHECK:   llvm.call %{{.*}}(%{{.*}}, %c3_i64
  // CHECK:   tenon.run @kernel
  // CHECK:   llvm.call %{{.*}}(%{{.*}}, %c0_i64
  scf.if %p {
    tenon.run @kernel updates(%out)
  }
  return
}
