// RUN: tenon-opt %s --tenon-emit-kernels=cpu=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: tenon-opt %s --tenon-emit-kernels=cpu=x86-64-v4 | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: tenon-opt %s --tenon-emit-kernels=optimize=false | FileCheck %s --check-prefix=PLAIN

// PLAIN: func private @merged
// PLAIN-NOT: vector

// Contiguous dimensions are one loop, and what is left over is one short vector.
// CHECK-LABEL: func private @merged
// CHECK: scf.for
// CHECK-NOT: scf.for
// AVX2: arith.negf {{.*}} : vector<16xf32>
// AVX512: arith.negf {{.*}} : vector<32xf32>
// CHECK-NOT: scf.for
// CHECK: arith.negf {{.*}} : vector<3xf32>
tenon.kernel @merged loop {
^bb0(%x: tensor<33x3xf32>):
  %0 = stablehlo.negate %x : tensor<33x3xf32>
  tenon.yield %0 : tensor<33x3xf32>
}

// The interior of a pad tests no bounds.
// CHECK-LABEL: func private @interior
// CHECK: arith.select
// CHECK: scf.for
// CHECK-NOT: arith.select
// CHECK: llvm.store {{.*}} !llvm.ptr
// CHECK-NEXT: }
tenon.kernel @interior loop {
^bb0(%x: tensor<1022xf32>, %fill: tensor<f32>):
  %0 = stablehlo.pad %x, %fill, low = [1], high = [1], interior = [0] : (tensor<1022xf32>, tensor<f32>) -> tensor<1024xf32>
  tenon.yield %0 : tensor<1024xf32>
}

// Only large work becomes tasks.
// CHECK-NOT: tenon.parallel
// CHECK-LABEL: func private @large
// CHECK: tenon.parallel
tenon.kernel @large loop {
^bb0(%x: tensor<1024x1024xf32>):
  %0 = stablehlo.negate %x : tensor<1024x1024xf32>
  tenon.yield %0 : tensor<1024x1024xf32>
}

// A tile that the mask hides is cleared instead of multiplied.
// CHECK-LABEL: func private @masked_product
// CHECK: scf.if
// CHECK: {{math|vector}}.fma
// CHECK: } else {
// CHECK-NOT: fma
// CHECK: llvm.store
// CHECK: arith.select
tenon.kernel @masked_product contraction {
^bb0(%x: tensor<96x16xf32>, %y: tensor<16x192xf32>, %other: tensor<96x192xf32>):
  %0 = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0] : (tensor<96x16xf32>, tensor<16x192xf32>) -> tensor<96x192xf32>
  %i = stablehlo.iota dim = 0 : tensor<96x192xi32>
  %j = stablehlo.iota dim = 1 : tensor<96x192xi32>
  %visible = stablehlo.compare GE, %i, %j, SIGNED : (tensor<96x192xi32>, tensor<96x192xi32>) -> tensor<96x192xi1>
  %1 = stablehlo.select %visible, %0, %other : tensor<96x192xi1>, tensor<96x192xf32>
  tenon.yield %1 : tensor<96x192xf32>
}
