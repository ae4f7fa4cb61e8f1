// RUN: tenon-opt %s --transform-interpreter --split-input-file --verify-diagnostics | FileCheck %s

// What waits for an earlier member moves below the composite.
// CHECK: func.func private @my.op(%[[A:.*]]: tensor<4xf32>, %[[B:.*]]: tensor<4xf32>, %[[C:.*]]: tensor<4xf32>)
// CHECK-NEXT: %[[PRODUCT:.*]] = stablehlo.multiply %[[A]], %[[B]]
// CHECK-NEXT: %[[SUM:.*]] = stablehlo.add %[[PRODUCT]], %[[C]]
// CHECK-NEXT: return %[[PRODUCT]], %[[SUM]]
// CHECK-LABEL: func.func @group
// CHECK-SAME: (%[[X:.*]]: tensor<4xf32>, %[[Y:.*]]: tensor<4xf32>)
// CHECK-NEXT: %[[BOTH:.*]]:2 = stablehlo.composite "my.op" %[[X]], %[[X]], %[[Y]]
// CHECK-SAME: composite_attributes = {scale = 2 : i64}, decomposition = @my.op, version = 3
// CHECK-NEXT: %[[ABS:.*]] = stablehlo.abs %[[BOTH]]#0
// CHECK-NEXT: return %[[ABS]], %[[BOTH]]#1
func.func @group(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %0 = stablehlo.multiply %x, %x : tensor<4xf32>
  %1 = stablehlo.abs %0 : tensor<4xf32>
  %2 = stablehlo.add %0, %y : tensor<4xf32>
  return %1, %2 : tensor<4xf32>, tensor<4xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add
        irdl.operation @multiply
      }
    }
    transform.tenon.to_composite group %ops as "my.op" version 3 with {scale = 2} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// An action that refuses one op has changed none.
// CHECK-LABEL: func.func @refused
// CHECK-NEXT: stablehlo.add %{{.*}}, %{{[a-z0-9]*}} : tensor<4xf32>
// CHECK-NEXT: return
func.func @refused(%x: tensor<4xf32>) {
  %0 = stablehlo.add %x, %x : tensor<4xf32>
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.sequence %root : !transform.any_op failures(suppress) {
    ^bb0(%inner: !transform.any_op):
      %ops = transform.tenon.collect_matching in %inner : (!transform.any_op) -> !transform.any_op {
        irdl.dialect @stablehlo {
          irdl.operation @add
        }
        irdl.dialect @func { irdl.operation @return }
      }
      transform.tenon.keep_unfused %ops : !transform.any_op
      transform.tenon.to_composite %ops as "my.op" : (!transform.any_op) -> !transform.any_op
    }
    transform.yield
  }
}
