// RUN: tenon-opt %s --tenon-size-functions=max-runs=2 | FileCheck %s

// CHECK: func.func private @in_loop(%arg0: !llvm.ptr) attributes {always_inline}
func.func private @in_loop(%p: !llvm.ptr) { return }
// CHECK: func.func private @once(%arg0: !llvm.ptr) {
func.func private @once(%p: !llvm.ptr) { return }

tenon.entry "f" = @f {kernel_count = 2} : () -> tensor<f32>
// CHECK-LABEL: func.func @f
//       CHECK: call @tenon.sequence(%arg0)
//  CHECK-NEXT: call @tenon.sequence_0()
//  CHECK-NEXT: tenon.load
//       CHECK: tenon.run @in_loop
func.func @f(%out: !llvm.ptr) {
  %a = tenon.arena affine_map<() -> (0)>
  tenon.run @once writes(%out)
  tenon.run @once writes(%a)
  tenon.run @once updates(%a)
  %p = tenon.load %a[affine_map<() -> (0)>] : i1
  scf.while : () -> () {
    scf.condition(%p)
  } do {
    tenon.run @in_loop updates(%out)
    scf.yield
  }
  return
}

// CHECK-LABEL: func.func private @tenon.sequence(
//  CHECK-NEXT: tenon.run @once writes(%arg0)
//  CHECK-NEXT: %[[A:.*]] = tenon.arena
//  CHECK-NEXT: tenon.run @once writes(%[[A]])
