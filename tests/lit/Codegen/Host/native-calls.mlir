// RUN: tenon-opt %s --tenon-plan | FileCheck %s --check-prefix=PLAN
// RUN: tenon-opt %s --tenon-plan --tenon-lower-buffers | FileCheck %s --check-prefix=HOST

// The argument is copied to the result, where the kernel then updates it.
// PLAN: func.func @tenon.main(%[[X:.*]]: !llvm.ptr, %[[OUT:.*]]: !llvm.ptr)
// PLAN: tenon.copy %[[X]] to %[[OUT]]
// PLAN: tenon.run_native "it"(%[[OUT]], %[[OUT]]) {{.*}} : (none, tensor<3x2xf32>) -> tensor<3x2xf32>

// HOST: llvm.call @tenon_call_kernel
// HOST: cf.cond_br
// HOST: tenon.site "it" {config = {k = 1 : i64}, kernel = 7 : i64}
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = tenon.native_call "it"(%x) {kernel = 7, config = {k = 1}, aliases = array<i64: 0>,
           input_layouts = [unit, array<i64: 1, 0>], result_layouts = [array<i64: 1, 0>]}
       : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
