// RUN: tenon-opt %s --tenon-lower-parallel --mlir-print-local-scope | FileCheck %s

//      CHECK: tenon.entry
// CHECK-SAME: shared_scratch = affine_map<() -> (128, 64)>, task_scratch = affine_map<() -> (192)>
tenon.entry "f" = @outlined {kernel_count = 3} : () -> ()

// Constants and addresses are made anew, so that only unique pointers come from outside.
// CHECK-LABEL: func.func private @outlined.body
//  CHECK-SAME: (%{{[^:]*}}: i64{{(, %[^:]*: !llvm.ptr \{llvm.noalias\}){5}\)}}
//   CHECK-DAG: arith.constant 2.5
//   CHECK-DAG: llvm.getelementptr %{{.*}}[4]
// CHECK-LABEL: llvm.func @outlined.task
// CHECK-LABEL: func.func private @outlined(
//       CHECK: llvm.call @tenon_parallel(%arg1,
func.func private @outlined(%p: !llvm.ptr {llvm.noalias}, %frame: !llvm.ptr) {
  %count = arith.constant 8 : i64
  %c = arith.constant 2.5 : f32
  %q = llvm.getelementptr %p[4] : (!llvm.ptr) -> !llvm.ptr, f32
  %shared = tenon.scratch affine_map<() -> (100)>
  tenon.parallel %count {
  ^bb0(%i: i64):
    %a = tenon.scratch affine_map<() -> (65)>
    %b = tenon.scratch affine_map<() -> (4)>
    llvm.store %c, %q : f32, !llvm.ptr
    llvm.store %c, %shared : f32, !llvm.ptr
    tenon.yield
  }
  return
}

// CHECK-LABEL: func.func private @may_alias.body
//   CHECK-NOT: noalias
// CHECK-LABEL: llvm.func @may_alias.task
func.func private @may_alias(%p: !llvm.ptr {llvm.noalias}, %frame: !llvm.ptr) {
  %count = arith.constant 8 : i64
  %q = llvm.load %p : !llvm.ptr -> !llvm.ptr
  tenon.parallel %count {
  ^bb0(%i: i64):
    llvm.store %i, %p : i64, !llvm.ptr
    llvm.store %i, %q : i64, !llvm.ptr
    tenon.yield
  }
  return
}

// CHECK-LABEL: func.func private @one_task
//   CHECK-NOT: call
//       CHECK: llvm.store
func.func private @one_task(%frame: !llvm.ptr) {
  %one = arith.constant 1 : i64
  tenon.parallel %one {
  ^bb0(%i: i64):
    %a = tenon.scratch affine_map<() -> (8)>
    llvm.store %i, %a : i64, !llvm.ptr
    tenon.yield
  }
  return
}

// CHECK-LABEL: func.func private @nested_uses.body
//       CHECK: %[[N:.*]] = llvm.load
//       CHECK: scf.for %{{.*}} to %[[N]]
func.func private @nested_uses(%p: !llvm.ptr {llvm.noalias}, %frame: !llvm.ptr) {
  %one = arith.constant 1 : i64
  %n = llvm.load %p : !llvm.ptr -> i64
  tenon.parallel %n {
  ^bb0(%i: i64):
    scf.for %j = %i to %n step %one : i64 {
      llvm.store %n, %p : i64, !llvm.ptr
    }
    tenon.yield
  }
  return
}
