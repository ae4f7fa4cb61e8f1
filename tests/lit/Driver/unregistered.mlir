// RUN: not tenon-opt %s 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: tenon-opt %s --allow-unregistered-dialect --canonicalize --cse | FileCheck %s
// RUN: tenon-opt %s --allow-unregistered-dialect --emit-bytecode | tenon-opt --allow-unregistered-dialect --canonicalize | FileCheck %s
// RUN: not tenon-opt %s --allow-unregistered-dialect --tenon-phases 2>&1 | FileCheck %s --check-prefix=COMPILED
// RUN: not tenon-opt %s --allow-unregistered-dialect --tenon-phases=after=dispatch 2>&1 | FileCheck %s --check-prefix=COMPILED

// REFUSED: error: {{.*}}unregistered dialect
// COMPILED: error: {{.*}}my.op

// Nothing is known of their effects, so both stay while the ops around them fold.
// CHECK-COUNT-2: "my.op"(%arg0) <{size = 2 : i64}> {note = #my.note<"a">}
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.reshape %x : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "my.op"(%0) <{size = 2}> {note = #my.note<"a">} : (tensor<4xf32>) -> tensor<4xf32>
  %2 = "my.op"(%0) <{size = 2}> {note = #my.note<"a">} : (tensor<4xf32>) -> tensor<4xf32>
  return %2 : tensor<4xf32>
}
