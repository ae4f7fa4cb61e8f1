// RUN: not tenon-opt %s --tenon-phases="function=other extents=4 cpu=x86-64-v2" --mlir-pass-pipeline-crash-reproducer=%t.all
// RUN: FileCheck %s --check-prefix=ALL < %t.all
// RUN: not tenon-opt %t.all --run-reproducer 2>&1 | FileCheck %s

// RUN: not tenon-opt %s --tenon-phases="function=other extents=4" --mlir-pass-pipeline-crash-reproducer=%t.local --mlir-pass-pipeline-local-reproducer --mlir-disable-threading
// RUN: FileCheck %s --check-prefix=LOCAL < %t.local
// RUN: not tenon-opt %t.local --run-reproducer 2>&1 | FileCheck %s

// ALL: pipeline: "{{.*}}tenon-select-entry{function=other {{.*}}extents={4}{{.*}}tenon-emit-kernels{cpu=x86-64-v2
// LOCAL: func.func {{.*}}@other(%arg0: tensor<4xf32>
// LOCAL: pipeline: "builtin.module(func.func(tenon-refuse-unclaimed{only-certain=false}))"
// CHECK: error: custom call 'nobody.knows' is not supported
func.func @other(%x: tensor<?xf32>) -> tensor<4xf32> {
  %0 = stablehlo.custom_call @nobody.knows(%x) : (tensor<?xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

func.func @main() {
  return
}
