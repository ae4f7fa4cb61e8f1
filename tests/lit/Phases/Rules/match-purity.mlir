// RUN: tenon-opt %s --cse | tenon-opt | FileCheck %s
// RUN: tenon-opt %s --transform-infer-effects | FileCheck %s --check-prefix=EFFECTS

// Its effects are declared, and equal constraints stay apart.
// EFFECTS: @reads(%{{.*}}: !transform.any_op {transform.readonly})
// CHECK-LABEL: @reads
// CHECK: transform.tenon.collect_matching @stablehlo::@add in
// CHECK: %[[LHS:.*]] = tenon_irdl.tensor rank
// CHECK: %[[RHS:.*]] = tenon_irdl.tensor rank
// CHECK: irdl.operands(lhs: %[[LHS]], rhs: %[[RHS]])
module attributes {transform.with_named_sequence} {
  transform.named_sequence @reads(%root: !transform.any_op) -> !transform.any_op {
    %found = transform.tenon.collect_matching @stablehlo::@add in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add {
          %two = irdl.is 2
          %lhs = tenon_irdl.tensor rank %two
          %rhs = tenon_irdl.tensor rank %two
          irdl.operands(lhs: %lhs, rhs: %rhs)
        }
      }
    }
    transform.yield %found : !transform.any_op
  }
}
