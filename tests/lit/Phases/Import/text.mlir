// RUN: tenon-opt %s | FileCheck %s
// RUN: printf '\357\273\277' > %t && sed 's/$/\r/' %s >> %t && tenon-opt %t | FileCheck %s
// RUN: tenon-opt %s --emit-bytecode | tenon-opt | FileCheck %s

// Text, text from Windows, and MLIR bytecode all read alike.

// CHECK: stablehlo.dot_general %arg0, %arg0, contracting_dims = [1] x [0]
func.func @main(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0]
      : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
