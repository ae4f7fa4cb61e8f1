// RUN: tenon-opt %s --tenon-prune | FileCheck %s

// The step never changes, and the count only feeds itself.
// CHECK-LABEL: func.func @carries
// CHECK-NEXT: stablehlo.while(%[[X:.*]] = %arg0) : tensor<f32>{{$}}
// CHECK: do {
// CHECK-NEXT: %[[NEXT:.*]] = stablehlo.add %[[X]], %arg1
// CHECK-NEXT: stablehlo.return %[[NEXT]] :
// CHECK: return %{{.*}}, %arg1
func.func @carries(%x0: tensor<f32>, %step0: tensor<f32>, %count0: tensor<i32>) -> (tensor<f32>, tensor<f32>) {
  %end:3 = stablehlo.while(%count = %count0, %x = %x0, %step = %step0) : tensor<i32>, tensor<f32>, tensor<f32> cond {
    %go = stablehlo.is_finite %x : (tensor<f32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %more = stablehlo.add %count, %count : tensor<i32>
    %next = stablehlo.add %x, %step : tensor<f32>
    stablehlo.return %more, %next, %step : tensor<i32>, tensor<f32>, tensor<f32>
  }
  return %end#1, %end#2 : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func.func @results
// CHECK-NOT: stablehlo.sine
// CHECK: (tensor<i1>) -> tensor<f32>
// CHECK-NEXT: return %{{.*}}, %arg1
func.func @results(%p: tensor<i1>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %r:3 = "stablehlo.if"(%p) ({
    %0 = stablehlo.sine %x : tensor<f32>
    %1 = stablehlo.cosine %x : tensor<f32>
    stablehlo.return %0, %1, %x : tensor<f32>, tensor<f32>, tensor<f32>
  }, {
    stablehlo.return %x, %x, %x : tensor<f32>, tensor<f32>, tensor<f32>
  }) : (tensor<i1>) -> (tensor<f32>, tensor<f32>, tensor<f32>)
  return %r#1, %r#2 : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func.func @negative_index_takes_last_case
// CHECK-NEXT: %[[R:.*]] = stablehlo.cosine
// CHECK-NEXT: return %[[R]]
func.func @negative_index_takes_last_case(%x: tensor<f32>) -> tensor<f32> {
  %index = stablehlo.constant dense<-1> : tensor<i32>
  %r = "stablehlo.case"(%index) ({
    %0 = stablehlo.custom_call @foreign(%x) : (tensor<f32>) -> tensor<f32>
    stablehlo.return %0 : tensor<f32>
  }, {
    %0 = stablehlo.cosine %x : tensor<f32>
    stablehlo.return %0 : tensor<f32>
  }) : (tensor<i32>) -> tensor<f32>
  return %r : tensor<f32>
}

// CHECK-LABEL: func.func @effects
// CHECK-NEXT: stablehlo.if
// CHECK-NEXT: stablehlo.custom_call @log
// CHECK-NOT: @pure
func.func @effects(%p: tensor<i1>, %x: tensor<f32>) {
  "stablehlo.if"(%p) ({
    stablehlo.custom_call @log(%x) {has_side_effect = true} : (tensor<f32>) -> ()
    stablehlo.return
  }, {
    %0 = stablehlo.custom_call @pure(%x) : (tensor<f32>) -> tensor<f32>
    stablehlo.return
  }) : (tensor<i1>) -> ()
  return
}
