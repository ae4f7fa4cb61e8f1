// RUN: tenon-opt %s --transform-interpreter --split-input-file --verify-diagnostics -o /dev/null
// Any diagnostic that is not expected fails the test, so failed candidates are shown to be silent.

// One body in both ops. Only upstream's takes a mulf for an addf.
func.func @f(%x: f32, %y: f64) {
  // expected-remark @below {{upstream}}
  // expected-remark @below {{tenon}}
  %0 = arith.addf %x, %x : f32
  // expected-remark @below {{upstream}}
  %1 = arith.mulf %x, %x : f32
  %2 = arith.addf %y, %y : f64
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %upstream = transform.irdl.collect_matching in %f : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @arith {
        irdl.operation @addf {
          %f32 = irdl.is f32
          irdl.operands(lhs: %f32, rhs: %f32)
          irdl.results(result: %f32)
        }
      }
    }
    transform.debug.emit_remark_at %upstream, "upstream" : !transform.any_op
    %tenon = transform.tenon.collect_matching in %f : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @arith {
        irdl.operation @addf {
          %f32 = irdl.is f32
          irdl.operands(lhs: %f32, rhs: %f32)
          irdl.results(result: %f32)
        }
      }
    }
    transform.debug.emit_remark_at %tenon, "tenon" : !transform.any_op
    transform.yield
  }
}

// -----

// Several definitions, or one of them by its symbol.
func.func @f(%x: tensor<4xf32>) {
  // expected-remark @below {{several}}
  %0 = stablehlo.add %x, %x : tensor<4xf32>
  // expected-remark @below {{several}}
  // expected-remark @below {{picked}}
  %1 = stablehlo.multiply %x, %x : tensor<4xf32>
  %2 = stablehlo.subtract %x, %x : tensor<4xf32>
  // expected-remark @below {{several}}
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %several = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add
        irdl.operation @multiply
      }
      irdl.dialect @func { irdl.operation @return }
    }
    transform.debug.emit_remark_at %several, "several" : !transform.any_op
    %picked = transform.tenon.collect_matching @stablehlo::@multiply in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add
        irdl.operation @multiply
      }
      irdl.dialect @func { irdl.operation @return }
    }
    transform.debug.emit_remark_at %picked, "picked" : !transform.any_op
    transform.yield
  }
}

// -----

// It walks the ops of the handle and their regions, and nothing else. Overlapping roots find an op once.
func.func @f(%x: tensor<4xf32>, %zero: tensor<f32>) {
  %0 = stablehlo.add %x, %x : tensor<4xf32>
  // expected-remark @below {{found}}
  %1 = "stablehlo.reduce"(%x, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    // expected-remark @below {{found}}
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %reduce = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo { irdl.operation @reduce }
    }
    %twice = transform.merge_handles %reduce, %reduce : !transform.any_op
    %found = transform.tenon.collect_matching in %twice : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add
        irdl.operation @reduce
      }
    }
    transform.debug.emit_remark_at %found, "found" : !transform.any_op
    transform.yield
  }
}
