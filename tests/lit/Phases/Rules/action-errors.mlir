// RUN: tenon-opt %s --transform-interpreter --split-input-file --verify-diagnostics -o /dev/null

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo { irdl.operation @add }
    }
    // expected-error @below {{expects a tile size for at least one of rows, columns and depth}}
    transform.tenon.set_tile_sizes %ops : !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo { irdl.operation @add }
    }
    // expected-error @below {{expects a tile's rows to be from 1 to 4096, but found 0}}
    transform.tenon.set_tile_sizes %ops rows 0 : !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo { irdl.operation @add }
    }
    // expected-error @below {{expects a tile's depth to be from 1 to 4096, but found 4097}}
    transform.tenon.set_tile_sizes %ops depth 4097 : !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo { irdl.operation @add }
    }
    // expected-error @below {{expects a tile's columns to be a multiple of 16}}
    transform.tenon.set_tile_sizes %ops columns 24 : !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo { irdl.operation @add }
    }
    // expected-error @below {{both sets and copies the attribute "a"}}
    transform.tenon.to_composite %ops as "my.op" with {a = 1} copying ["a"] : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo { irdl.operation @add }
    }
    // expected-error @below {{name}}
    transform.tenon.to_composite %ops as "nameless" : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
