// RUN: tenon-opt %s --stablehlo-control-flow-to-scf --tenon-scalarize | FileCheck %s

// CHECK-LABEL: @carries
// CHECK: scf.while {{.*}} -> (i32, f64, f64)
// CHECK: arith.cmpi ult
// CHECK: ^bb0(%{{.*}}: i32, %[[A:.*]]: f64, %[[B:.*]]: f64):
// CHECK-NOT: tensor
// CHECK: arith.subf %[[A]], %[[B]]
// CHECK-NEXT: arith.subf %[[B]], %[[A]]
// CHECK-NEXT: scf.yield
func.func @carries(%n: tensor<ui32>, %x: tensor<2xf64>) -> tensor<2xf64> {
  %one = stablehlo.constant dense<1> : tensor<ui32>
  %0:2 = stablehlo.while(%i = %one, %y = %x) : tensor<ui32>, tensor<2xf64> cond {
    %go = stablehlo.compare LT, %i, %n : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<ui32>
    %swapped = stablehlo.reverse %y, dims = [0] : tensor<2xf64>
    %z = stablehlo.subtract %y, %swapped : tensor<2xf64>
    stablehlo.return %next, %z : tensor<ui32>, tensor<2xf64>
  }
  return %0#1 : tensor<2xf64>
}

// CHECK-LABEL: @follows_a_kernel
// CHECK: stablehlo.add {{.*}} : tensor<8xf32>
func.func @follows_a_kernel(%m: tensor<8x64xf32>, %v: tensor<64xf32>) -> tensor<8xf32> {
  %0 = stablehlo.dot_general %m, %v, contracting_dims = [1] x [0] : (tensor<8x64xf32>, tensor<64xf32>) -> tensor<8xf32>
  %1 = stablehlo.add %0, %0 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @indexes_by_choosing
// CHECK-NOT: stablehlo.dynamic
// CHECK: arith.cmpi uge
// CHECK: arith.select
// CHECK-NOT: stablehlo.dynamic
// CHECK: return
func.func @indexes_by_choosing(%x: tensor<3xf32>, %i: tensor<ui8>, %j: tensor<i32>) -> tensor<3xf32> {
  %0 = stablehlo.dynamic_slice %x, %i, sizes = [1] : (tensor<3xf32>, tensor<ui8>) -> tensor<1xf32>
  %1 = stablehlo.dynamic_update_slice %x, %0, %j : (tensor<3xf32>, tensor<1xf32>, tensor<i32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @joins_scalars
// CHECK-NOT: stablehlo.concatenate
// CHECK: tensor.from_elements {{.*}} : tensor<12xf32>
func.func @joins_scalars(%x: tensor<6xf32>) -> tensor<12xf32> {
  %0 = stablehlo.negate %x : tensor<6xf32>
  %1 = stablehlo.concatenate %0, %0, dim = 0 : (tensor<6xf32>, tensor<6xf32>) -> tensor<12xf32>
  return %1 : tensor<12xf32>
}
