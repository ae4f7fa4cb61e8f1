// RUN: split-file %s %t
// RUN: tenon-opt %t/good.mlir --irdl-file=%t/dialect.mlir --canonicalize | FileCheck %s
// RUN: tenon-opt %t/good.mlir --irdl-file=%t/dialect.mlir --emit-bytecode | tenon-opt --irdl-file=%t/dialect.mlir --canonicalize | FileCheck %s
// RUN: tenon-opt %t/bad.mlir --irdl-file=%t/dialect.mlir --verify-diagnostics

// CHECK: "queue.push"(%arg0, %arg1) : (tensor<4xf32>, !stablehlo.token) -> ()

//--- dialect.mlir
irdl.dialect @queue {
  irdl.operation @push {
    %tensor = irdl.base "!builtin.tensor"
    %token = irdl.is !stablehlo.token
    irdl.operands(value: %tensor, after: %token)
  }
}

//--- good.mlir
func.func @main(%x: tensor<4xf32>, %token: !stablehlo.token) {
  %0 = stablehlo.convert %x : tensor<4xf32>
  "queue.push"(%0, %token) : (tensor<4xf32>, !stablehlo.token) -> ()
  return
}

//--- bad.mlir
func.func @main(%x: tensor<4xf32>) {
  // expected-error @below {{expected '!stablehlo.token' but got 'tensor<4xf32>'}}
  "queue.push"(%x, %x) : (tensor<4xf32>, tensor<4xf32>) -> ()
  return
}
