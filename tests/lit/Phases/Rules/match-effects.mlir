// RUN: tenon-opt %s --transform-interpreter --split-input-file --verify-diagnostics -o /dev/null

// It reads its handle, so that may be a readonly argument and is still good afterwards.
// expected-remark @below {{root}}
module {
  func.func @f(%x: tensor<4xf32>) {
    // expected-remark @below {{first}}
    // expected-remark @below {{second}}
    %0 = stablehlo.add %x, %x : tensor<4xf32>
    return
  }
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
      %first = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
        irdl.dialect @stablehlo { irdl.operation @add }
      }
      %second = transform.tenon.collect_matching in %first : (!transform.any_op) -> !transform.any_op {
        irdl.dialect @stablehlo { irdl.operation @add }
      }
      transform.debug.emit_remark_at %second, "second" : !transform.any_op
      transform.debug.emit_remark_at %first, "first" : !transform.any_op
      transform.debug.emit_remark_at %root, "root" : !transform.any_op
      transform.yield
    }
  }
}

// -----

// Diagnostics still arrive after candidates have failed: errors as well as remarks.
func.func @f(%x: tensor<4xf32>) {
  // expected-note @below {{the op is here}}
  // expected-remark @below {{found}}
  %0 = stablehlo.add %x, %x : tensor<4xf32>
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %none = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add {
          %t = irdl.is f32
          irdl.results(y: %t)
        }
      }
    }
    transform.debug.emit_remark_at %none, "none" : !transform.any_op
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo { irdl.operation @add }
    }
    transform.debug.emit_remark_at %found, "found" : !transform.any_op
    // expected-error @below {{expected a dot_general or a convolution}}
    transform.tenon.set_tile_sizes %found rows 1 : !transform.any_op
    transform.yield
  }
}
