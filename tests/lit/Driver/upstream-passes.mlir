// RUN: tenon-opt %s --stablehlo-scalars-to-arith --canonicalize --one-shot-bufferize=bufferize-function-boundaries --convert-to-llvm | FileCheck %s

// CHECK: llvm.func @main
// CHECK: llvm.fadd
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.add %x, %x : tensor<f32>
  return %0 : tensor<f32>
}
