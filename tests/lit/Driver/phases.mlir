// RUN: tenon-opt %s --tenon-phases="until=fuse kernels=it=libit.so:run" -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// CHECK: module attributes {tenon.native_kernels = [{path = "libit.so", symbol = "run"}]}
// CHECK: tenon.native_call {{.*}} kernel = 0

// RUN: not tenon-opt %s --tenon-phases=until=fuze 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: unknown phase 'fuze'; expected one of specialize,
// RUN: not tenon-opt %s --tenon-phases="after=plan until=fuse" 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: the phase 'fuse' comes before 'plan'
// RUN: not tenon-opt %s --tenon-lower=cpu=z80 2>&1 | FileCheck %s --check-prefix=CPU
// CPU: unknown CPU 'z80'
// RUN: not tenon-opt %s --tenon-dispatch=kernels=it 2>&1 | FileCheck %s --check-prefix=KERNEL
// KERNEL: expected a kernel as NAME[@VERSION]=LIB.so:SYMBOL, found 'it'
// RUN: not tenon-opt %t.mlir --tenon-dispatch 2>&1 | FileCheck %s --check-prefix=AGAIN
// AGAIN: have been dispatched already

// RUN: rm -f %t.so
// RUN: not tenon-opt %t.mlir --tenon-link 2>&1 | FileCheck %s --check-prefix=OUTPUT
// OUTPUT: expected the library's path
// RUN: not tenon-opt %t.mlir --tenon-link=output=%t.so 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: cannot link 'func.func'; run the remaining phases first
// RUN: sed 's/tenon.native_kernels/tenon.other/' %t.mlir | not tenon-opt --tenon-phases=after=fuse --tenon-link=output=%t.so 2>&1 | FileCheck %s --check-prefix=LOST
// LOST: error: custom call 'it' uses kernel 0, which the module's tenon.native_kernels does not describe
// RUN: sed 's/path =/in_process =/' %t.mlir | not tenon-opt --tenon-phases=after=fuse --tenon-link=output=%t.so 2>&1 | FileCheck %s --check-prefix=GONE
// GONE: error: custom call 'it' uses the kernel 'libit.so', which existed only in the process
// RUN: not test -e %t.so

// A model cannot name code: `tenon` refuses printed IR, and a model's own record is replaced, above.
// RUN: not tenon compile %t.mlir -o %t.so 2>&1 | FileCheck %s --check-prefix=UNTRUSTED
// UNTRUSTED: error: {{.*}}tenon.native_call
module attributes {tenon.native_kernels = [{path = "libother.so", symbol = "other"}]} {
  func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
    %0 = stablehlo.custom_call @it(%x) {api_version = 4 : i32} : (tensor<4xf32>) -> tensor<4xf32>
    return %0 : tensor<4xf32>
  }
}
