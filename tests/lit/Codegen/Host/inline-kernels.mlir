// RUN: tenon-opt %s --tenon-inline-kernels | FileCheck %s

// CHECK: func.func private @in_loop(%arg0: !llvm.ptr) attributes {always_inline}
func.func private @in_loop(%p: !llvm.ptr) { return }
// CHECK: func.func private @once(%arg0: !llvm.ptr) {
func.func private @once(%p: !llvm.ptr) { return }

tenon.entry "f" = @f {kernel_count = 2} : () -> tensor<f32>
func.func @f(%out: !llvm.ptr) {
  tenon.run @once writes(%out)
  %p = tenon.load %out[affine_map<() -> (0)>] : i1
  scf.while : () -> () {
    scf.condition(%p)
  } do {
    tenon.run @in_loop updates(%out)
    scf.yield
  }
  return
}
