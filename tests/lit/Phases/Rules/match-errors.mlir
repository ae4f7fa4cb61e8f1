// RUN: tenon-opt %s --transform-interpreter --split-input-file --verify-diagnostics -o /dev/null

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    // expected-error @below {{expects a body of one block}}
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {}
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    // expected-error @below {{expects at least one 'irdl.operation' in its body}}
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.attribute @dot
      }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    // expected-error @below {{picks @add, which is no 'irdl.operation' in its body; expected @dialect::@operation}}
    %found = transform.tenon.collect_matching @add in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo { irdl.operation @add }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    // expected-error @below {{picks @stablehlo::@dot, which is no 'irdl.operation'}}
    %found = transform.tenon.collect_matching @stablehlo::@dot in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.attribute @dot
        irdl.operation @add
      }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      // expected-error @below {{cannot be in the body of a match; expected 'irdl.dialect'}}
      %0 = arith.constant 1 : i32
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        // expected-error @below {{cannot be in a dialect; expected 'irdl.operation', 'irdl.type' or 'irdl.attribute'}}
        %0 = tenon_irdl.integer
      }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add {
          // expected-error @below {{cannot be part of a definition; expected an IRDL constraint}}
          %0 = arith.constant 1 : i32
        }
      }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add {
          // expected-error @below {{is C++, which a rule cannot run}}
          %0 = irdl.c_pred "true"
        }
      }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add {
          // expected-error @below {{accepts nothing: no integer is at least 2 and at most 1}}
          %0 = tenon_irdl.integer at_least 2 at_most 1
        }
      }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.attribute @dot
        irdl.operation @add {
          %0 = irdl.any
          // expected-error @below {{has 1 parameters, but the definition of '#stablehlo.dot' has 0}}
          %1 = irdl.parametric @stablehlo::@dot<%0>
        }
      }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add {
          // expected-error @below {{symbol '@nowhere' not found}}
          %0 = irdl.base @nowhere
        }
      }
    }
    transform.yield
  }
}

// -----

// The rest are found when the rule runs.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        // expected-error @below {{there is no op named 'stablehlo.multipy'; did you mean 'stablehlo.multiply'?}}
        irdl.operation @multipy
      }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @add {
          // expected-error @below {{there is no type named '!builtin.tensr'}}
          %0 = irdl.base "!builtin.tensr"
        }
      }
    }
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        // expected-error @below {{'#stablehlo.dot' has the parameters (lhs_batching_dimensions, rhs_batching_dimensions, lhs_contracting_dimensions, rhs_contracting_dimensions), but found 1}}
        irdl.attribute @dot {
          %0 = irdl.any
          irdl.parameters(all: %0)
        }
        irdl.operation @add {
          %0 = irdl.base @stablehlo::@dot
        }
      }
    }
    transform.yield
  }
}

// -----

func.func @f(%x: tensor<f32>) {
  %0 = stablehlo.negate %x : tensor<f32>
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        // expected-error @below {{this definition has too many alternatives; the limit is 100000 steps for each op}}
        irdl.operation @negate {
          %0 = irdl.is i1
          %1 = irdl.any_of(%0, %0, %0, %0, %0, %0, %0, %0)
          %2 = irdl.any_of(%1, %1, %1, %1, %1, %1, %1, %1)
          %3 = irdl.any_of(%2, %2, %2, %2, %2, %2, %2, %2)
          %4 = irdl.any_of(%3, %3, %3, %3, %3, %3, %3, %3)
          %5 = irdl.any_of(%4, %4, %4, %4, %4, %4, %4, %4)
          %6 = irdl.any_of(%5, %5, %5, %5, %5, %5, %5, %5)
          irdl.operands(x: %6)
        }
      }
    }
    transform.yield
  }
}
