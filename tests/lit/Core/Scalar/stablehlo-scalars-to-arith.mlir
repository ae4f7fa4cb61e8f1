// RUN: tenon-opt %s --stablehlo-scalars-to-arith | FileCheck %s

// CHECK-LABEL: @extracts_computes_and_rebuilds
// CHECK-SAME: (%[[A:.*]]: tensor<f32>, %[[B:.*]]: tensor<f32>)
// CHECK-NEXT: %[[X:.*]] = tensor.extract %[[A]][]
// CHECK-NEXT: %[[Y:.*]] = tensor.extract %[[B]][]
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %[[X]], %[[Y]] : f32
// CHECK-NEXT: %[[RESULT:.*]] = tensor.from_elements %[[SUM]] : tensor<f32>
// CHECK-NEXT: {{^ *}}return %[[RESULT]]
func.func @extracts_computes_and_rebuilds(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.add %a, %b : tensor<f32>
  stablehlo.return %0 : tensor<f32>
}

// CHECK-LABEL: @unsigned_is_cast
// CHECK: unrealized_conversion_cast %{{.*}} : tensor<ui32> to tensor<i32>
// CHECK: arith.divui
// CHECK: arith.maxui
// CHECK: %[[RESULT:.*]] = builtin.unrealized_conversion_cast %{{.*}} : tensor<i32> to tensor<ui32>
// CHECK-NEXT: {{^ *}}return %[[RESULT]]
func.func @unsigned_is_cast(%a: tensor<ui32>, %b: tensor<ui32>) -> tensor<ui32> {
  %0 = stablehlo.divide %a, %b : tensor<ui32>
  %1 = stablehlo.maximum %0, %b : tensor<ui32>
  stablehlo.return %1 : tensor<ui32>
}

// CHECK-LABEL: @booleans_are_unsigned
// CHECK: arith.ori
// CHECK: arith.cmpi ult
// CHECK: arith.extui
func.func @booleans_are_unsigned(%a: tensor<i1>, %b: tensor<i1>) -> tensor<i32> {
  %0 = stablehlo.add %a, %b : tensor<i1>
  %1 = stablehlo.compare LT, %0, %b : (tensor<i1>, tensor<i1>) -> tensor<i1>
  %2 = stablehlo.convert %1 : (tensor<i1>) -> tensor<i32>
  return %2 : tensor<i32>
}

// CHECK-LABEL: @natural_ops
// CHECK: complex.create
// CHECK: complex.mul
// CHECK: complex.abs
// CHECK: math.exp
// CHECK: math.roundeven
// CHECK: arith.maximumf
// CHECK: arith.minimumf
func.func @natural_ops(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.complex %a, %b : tensor<complex<f32>>
  %1 = stablehlo.multiply %0, %0 : tensor<complex<f32>>
  %2 = stablehlo.abs %1 : (tensor<complex<f32>>) -> tensor<f32>
  %3 = stablehlo.exponential %2 : tensor<f32>
  %4 = stablehlo.round_nearest_even %3 : tensor<f32>
  %5 = stablehlo.clamp %a, %4, %b : tensor<f32>
  return %5 : tensor<f32>
}

// CHECK-LABEL: @other_ranks_stay
// CHECK-NEXT: stablehlo.add
// CHECK-NEXT: stablehlo.select
// CHECK-NEXT: stablehlo.bitcast_convert
// CHECK-NEXT: return
func.func @other_ranks_stay(%p: tensor<i1>, %v: tensor<1xf32>, %s: tensor<f32>)
    -> (tensor<1xf32>, tensor<4xi8>) {
  %0 = stablehlo.add %v, %v : tensor<1xf32>
  %1 = stablehlo.select %p, %0, %v : tensor<i1>, tensor<1xf32>
  %2 = stablehlo.bitcast_convert %s : (tensor<f32>) -> tensor<4xi8>
  return %1, %2 : tensor<1xf32>, tensor<4xi8>
}

// CHECK-LABEL: @a_region_keeps_its_return
// CHECK: arith.subf
// CHECK: stablehlo.return
func.func @a_region_keeps_its_return(%v: tensor<4xf32>, %init: tensor<f32>) -> tensor<f32> {
  %0 = "stablehlo.reduce"(%v, %init) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.subtract %a, %b : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
