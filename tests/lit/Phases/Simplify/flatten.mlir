// RUN: tenon-opt %s --tenon-flatten --tenon-prune | FileCheck %s --implicit-check-not=tuple

!pair = tuple<tensor<i1>, tuple<tensor<f32>>>

// CHECK-LABEL: func.func @loop(%arg0: tensor<i1>, %arg1: tensor<f32>) -> (tensor<i1>, tensor<f32>)
// CHECK: %[[LOOP:.*]]:2 = stablehlo.while
// CHECK: return %[[LOOP]]#0, %[[LOOP]]#1
func.func @loop(%start: !pair) -> !pair {
  %end = stablehlo.while(%state = %start) : !pair cond {
    %go = stablehlo.get_tuple_element %state[0] : (!pair) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %inner = stablehlo.get_tuple_element %state[1] : (!pair) -> tuple<tensor<f32>>
    %x = stablehlo.get_tuple_element %inner[0] : (tuple<tensor<f32>>) -> tensor<f32>
    %y = stablehlo.add %x, %x : tensor<f32>
    %go = stablehlo.is_finite %y : (tensor<f32>) -> tensor<i1>
    %wrapped = stablehlo.tuple %y : tuple<tensor<f32>>
    %next = stablehlo.tuple %go, %wrapped : !pair
    stablehlo.return %next : !pair
  }
  return %end : !pair
}

sdy.mesh @mesh = <[]>

// CHECK-LABEL: func.func @hints(%arg0: tensor<4xf32>)
// CHECK-NEXT: return %arg0
func.func @hints(%x: tensor<4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) -> tensor<4xf32> {
  %0 = sdy.sharding_constraint %x <@mesh, [{?}]> : tensor<4xf32>
  %1 = stablehlo.optimization_barrier %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: func.func @tokens(%arg0: tensor<f32>) -> tensor<f32>
// CHECK-NEXT: return %arg0
func.func @tokens(%token: !stablehlo.token, %x: tensor<f32>) -> (!stablehlo.token, tensor<f32>) {
  return %token, %x : !stablehlo.token, tensor<f32>
}
