// RUN: tenon-opt %s --tenon-simplify --tenon-fuse --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s

// The ops of two composites end in a kernel that neither of them leads.
// CHECK: tenon.kernel
// CHECK: } loc(fused["sum", "composite my.exp"("a"), "composite my.sine (fast)"])
// CHECK: tenon.launch {{.*}}"composite my.exp"{{.*}}"composite my.sine (fast)"
func.func @main(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %0 = stablehlo.exponential %x : tensor<64x64xf32> loc("composite my.exp"("a"))
  %1 = call @sine(%0) : (tensor<64x64xf32>) -> tensor<64x64xf32> loc("composite my.sine (fast)")
  %2 = stablehlo.add %1, %x : tensor<64x64xf32> loc("sum")
  return %2 : tensor<64x64xf32>
}
func.func private @sine(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %0 = stablehlo.sine %x : tensor<64x64xf32>
  return %0 : tensor<64x64xf32>
}
