// RUN: tenon-opt %s --split-input-file --tenon-form-kernels | tenon-opt --split-input-file | FileCheck %s

// A softmax is one kernel, in which the exponentials are computed once.
// CHECK: tenon.kernel @row.0 row rows
// CHECK: tenon.stage reduce
// CHECK:   stablehlo.maximum
// CHECK: tenon.stage reduce
// CHECK:   stablehlo.exponential
// CHECK: tenon.stage loop
// CHECK-NOT: stablehlo.exponential
// CHECK-LABEL: func @softmax
// CHECK-NEXT: tenon.launch @row.0(%arg0)
// CHECK-NEXT: return
func.func @softmax(%x: tensor<32x100xf32>) -> tensor<32x100xf32> {
  %low = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.reduce(%x init: %low) applies stablehlo.maximum across dimensions = [1] : (tensor<32x100xf32>, tensor<f32>) -> tensor<32xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (tensor<32xf32>) -> tensor<32x100xf32>
  %2 = stablehlo.subtract %x, %1 : tensor<32x100xf32>
  %3 = stablehlo.exponential %2 : tensor<32x100xf32>
  %4 = stablehlo.reduce(%3 init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<32x100xf32>, tensor<f32>) -> tensor<32xf32>
  %5 = stablehlo.broadcast_in_dim %4, dims = [0] : (tensor<32xf32>) -> tensor<32x100xf32>
  %6 = stablehlo.divide %3, %5 : tensor<32x100xf32>
  return %6 : tensor<32x100xf32>
}

// -----

// Row sums that are read as a row belong to all rows, so they need a kernel of their own.
// CHECK-LABEL: func @across_rows
// CHECK-NEXT: tenon.launch @reduce.0
// CHECK-NEXT: tenon.launch @loop.1
func.func @across_rows(%x: tensor<32x32xf32>, %zero: tensor<f32>) -> tensor<32x32xf32> {
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<32x32xf32>, tensor<f32>) -> tensor<32xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [1] : (tensor<32xf32>) -> tensor<32x32xf32>
  %2 = stablehlo.divide %x, %1 : tensor<32x32xf32>
  return %2 : tensor<32x32xf32>
}

// -----

// An update that reads its target has its window staged, not the target copied.
// CHECK-LABEL: func @shift
// CHECK-NEXT: %[[WINDOW:.*]] = tenon.launch @loop.0(%arg0) : {{.*}} -> tensor<10xf32>
// CHECK-NEXT: tenon.launch @scatter.1(%arg0, %[[WINDOW]], %arg1) updates 1
func.func @shift(%x: tensor<1000xf32>, %at: tensor<i32>) -> tensor<1000xf32> {
  %0 = stablehlo.slice %x [0:10] : (tensor<1000xf32>) -> tensor<10xf32>
  %1 = stablehlo.dynamic_update_slice %x, %0, %at : (tensor<1000xf32>, tensor<10xf32>, tensor<i32>) -> tensor<1000xf32>
  return %1 : tensor<1000xf32>
}

// -----

// Epilogues join their products, and equal kernels are one.
// CHECK-LABEL: func @layers
// CHECK-NEXT: tenon.launch @contraction.0(%arg0, %arg1)
// CHECK-NEXT: tenon.launch @contraction.0(%0, %arg2)
// CHECK-NEXT: return
func.func @layers(%x: tensor<16x16xf32>, %v: tensor<16x16xf32>, %w: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %0 = stablehlo.dot_general %x, %v, contracting_dims = [1] x [0] : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
  %1 = stablehlo.tanh %0 : tensor<16x16xf32>
  %2 = stablehlo.dot_general %1, %w, contracting_dims = [1] x [0] : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
  %3 = stablehlo.tanh %2 : tensor<16x16xf32>
  return %3 : tensor<16x16xf32>
}
