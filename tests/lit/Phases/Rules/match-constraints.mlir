// RUN: tenon-opt %s --transform-interpreter --split-input-file --verify-diagnostics -o /dev/null

// Element types, ranks and extents.
func.func @f(%x0: tensor<f32>,
             %x1: tensor<8xf32>,
             %x2: tensor<4x4xf32>,
             %x3: tensor<3x5xi32>,
             %x4: tensor<2x8xf64>,
             %x5: tensor<?x?xi32>,
             %x6: tensor<?x5xi8>,
             %x7: tensor<3x5x1xi32>) {
  // expected-remark @below {{floats}}
  %0 = stablehlo.negate %x0 : tensor<f32>
  // expected-remark @below {{floats}}
  // expected-remark @below {{small}}
  %1 = stablehlo.negate %x1 : tensor<8xf32>
  // expected-remark @below {{floats}}
  // expected-remark @below {{matrix}}
  // expected-remark @below {{square}}
  // expected-remark @below {{large}}
  %2 = stablehlo.negate %x2 : tensor<4x4xf32>
  // expected-remark @below {{matrix}}
  // expected-remark @below {{narrow}}
  // expected-remark @below {{small}}
  %3 = stablehlo.negate %x3 : tensor<3x5xi32>
  // expected-remark @below {{floats}}
  // expected-remark @below {{matrix}}
  // expected-remark @below {{large}}
  %4 = stablehlo.negate %x4 : tensor<2x8xf64>
  // expected-remark @below {{matrix}}
  %5 = stablehlo.negate %x5 : tensor<?x?xi32>
  // expected-remark @below {{matrix}}
  // expected-remark @below {{narrow}}
  %6 = stablehlo.negate %x6 : tensor<?x5xi8>
  // expected-remark @below {{small}}
  %7 = stablehlo.negate %x7 : tensor<3x5x1xi32>
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %floats = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @negate {
          %f32 = irdl.is f32
          %f64 = irdl.is f64
          %either = irdl.any_of(%f32, %f64)
          %t = tenon_irdl.tensor element %either
          irdl.operands(x: %t)
        }
      }
    }
    transform.debug.emit_remark_at %floats, "floats" : !transform.any_op
    %matrix = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @negate {
          %two = irdl.is 2
          %t = tenon_irdl.tensor rank %two
          irdl.operands(x: %t)
        }
      }
    }
    transform.debug.emit_remark_at %matrix, "matrix" : !transform.any_op
    %square = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @negate {
          %n = irdl.any
          %shape = tenon_irdl.list(%n, %n)
          %t = tenon_irdl.tensor shape %shape
          irdl.operands(x: %t)
        }
      }
    }
    transform.debug.emit_remark_at %square, "square" : !transform.any_op
    %narrow = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @negate {
          %m = irdl.any
          %n = tenon_irdl.integer at_least 5 at_most 7
          %shape = tenon_irdl.list(%m, %n)
          %t = tenon_irdl.tensor shape %shape
          irdl.operands(x: %t)
        }
      }
    }
    transform.debug.emit_remark_at %narrow, "narrow" : !transform.any_op
    %large = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @negate {
          %n = tenon_irdl.integer at_least 16
          %t = tenon_irdl.tensor size %n
          irdl.operands(x: %t)
        }
      }
    }
    transform.debug.emit_remark_at %large, "large" : !transform.any_op
    %small = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @negate {
          %least = tenon_irdl.integer at_least 2
          %most = tenon_irdl.integer at_most 15
          %n = irdl.all_of(%least, %most)
          %t = tenon_irdl.tensor size %n
          irdl.operands(x: %t)
        }
      }
    }
    transform.debug.emit_remark_at %small, "small" : !transform.any_op
    transform.yield
  }
}

// -----

// Type and attribute definitions, and attributes that must be there or not.
func.func @f(%x: tensor<4x4xf32>, %z: tensor<4x4xcomplex<f32>>, %w: tensor<4x4xcomplex<f64>>) {
  // expected-remark @below {{transposed}}
  // expected-remark @below {{plain}}
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  // expected-remark @below {{precise}}
  %1 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0], precision = [HIGH, HIGH] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  // expected-remark @below {{single}}
  // expected-remark @below {{complex}}
  %2 = stablehlo.negate %z : tensor<4x4xcomplex<f32>>
  // expected-remark @below {{complex}}
  %3 = stablehlo.negate %w : tensor<4x4xcomplex<f64>>
  %4 = stablehlo.negate %x : tensor<4x4xf32>
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %transposed = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.attribute @dot {
          %a = irdl.any
          %b = irdl.any
          %c = irdl.any
          %d = irdl.any
          irdl.parameters(lhs_batch: %a, rhs_batch: %b, lhs_summed: %c, rhs_summed: %d)
        }
        irdl.operation @dot_general {
          %none = tenon_irdl.list()
          %last = irdl.is array<i64: 1>
          %numbers = irdl.parametric @stablehlo::@dot<%none, %none, %last, %last>
          irdl.attributes {"dot_dimension_numbers" = %numbers}
        }
      }
    }
    transform.debug.emit_remark_at %transposed, "transposed" : !transform.any_op
    %precise = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @dot_general {
          %any = irdl.any
          irdl.attributes {"precision_config" = %any}
        }
      }
    }
    transform.debug.emit_remark_at %precise, "precise" : !transform.any_op
    %plain = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @dot_general {
          %none = tenon_irdl.absent
          irdl.attributes {"precision_config" = %none, "algorithm" = %none}
        }
      }
    }
    transform.debug.emit_remark_at %plain, "plain" : !transform.any_op
    %single = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @builtin {
        irdl.type @complex {
          %f32 = irdl.is f32
          irdl.parameters(element: %f32)
        }
        irdl.type @tensor {
          %shape = irdl.any
          %element = irdl.any
          irdl.parameters(shape: %shape, element: %element)
        }
      }
      irdl.dialect @stablehlo {
        irdl.operation @negate {
          %shape = irdl.any
          %element = irdl.base @builtin::@complex
          %t = irdl.parametric @builtin::@tensor<%shape, %element>
          irdl.operands(x: %t)
        }
      }
    }
    transform.debug.emit_remark_at %single, "single" : !transform.any_op
    %complex = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @negate {
          %element = irdl.base "!builtin.complex"
          %t = tenon_irdl.tensor element %element
          irdl.operands(x: %t)
        }
      }
    }
    transform.debug.emit_remark_at %complex, "complex" : !transform.any_op
    transform.yield
  }
}

// -----

// A variable has one value, and an alternative that fails binds nothing.
func.func @f(%x: tensor<2xf32>, %y: tensor<3xf32>) {
  // expected-remark @below {{equal}}
  // expected-remark @below {{headed}}
  %0 = stablehlo.concatenate %x, %x, %x, dim = 0 : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<6xf32>
  // expected-remark @below {{headed}}
  %1 = stablehlo.concatenate %y, %x, %x, dim = 0 : (tensor<3xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<7xf32>
  %2 = stablehlo.concatenate %x, %x, %y, dim = 0 : (tensor<2xf32>, tensor<2xf32>, tensor<3xf32>) -> tensor<7xf32>
  // expected-remark @below {{retried}}
  %3 = stablehlo.convert %x : (tensor<2xf32>) -> tensor<2xi32>
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %equal = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @concatenate {
          %t = irdl.any
          irdl.operands(all: variadic %t)
        }
      }
    }
    transform.debug.emit_remark_at %equal, "equal" : !transform.any_op
    %headed = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @concatenate {
          %t = irdl.any
          %u = irdl.any
          irdl.operands(head: %t, next: %u, rest: variadic %u)
        }
      }
    }
    transform.debug.emit_remark_at %headed, "headed" : !transform.any_op
    %retried = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @stablehlo {
        irdl.operation @convert {
          %e = irdl.any
          %t = tenon_irdl.tensor element %e
          %other = irdl.any
          %either = irdl.any_of(%t, %other)
          irdl.operands(x: %t)
          irdl.results(y: %either)
        }
      }
    }
    transform.debug.emit_remark_at %retried, "retried" : !transform.any_op
    transform.yield
  }
}

// -----

// Regions.
// expected-remark @below {{unary}}
func.func @f(%x: f32) { return }
func.func @g(%x: f64) { return }
func.func private @h(f32)
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %unary = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @func {
        irdl.operation @func {
          %f32 = irdl.is f32
          %body = irdl.region(%f32) with size 1
          irdl.regions(body: %body)
        }
      }
    }
    transform.debug.emit_remark_at %unary, "unary" : !transform.any_op
    transform.yield
  }
}
