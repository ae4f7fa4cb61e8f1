// RUN: split-file %s %t
// RUN: tenon-opt %t/rules.mlir --irdl-file=%t/dialect.mlir --transform-interpreter --verify-diagnostics -o /dev/null

//--- dialect.mlir
irdl.dialect @demo {
  irdl.type @box {
    %any = irdl.any
    irdl.parameters(content: %any)
  }
  irdl.operation @make {
    %any = irdl.any
    irdl.results(made: %any)
  }
}

//--- rules.mlir
// expected-remark @below {{found}}
%0 = "demo.make"() : () -> !demo.box<f32>
%1 = "demo.make"() : () -> !demo.box<f64>
%2 = "demo.make"() : () -> f32

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.tenon.collect_matching in %root : (!transform.any_op) -> !transform.any_op {
      irdl.dialect @demo {
        irdl.type @box {
          %any = irdl.any
          irdl.parameters(content: %any)
        }
        irdl.operation @make {
          %f32 = irdl.is f32
          %box = irdl.parametric @demo::@box<%f32>
          irdl.results(made: %box)
        }
      }
    }
    transform.debug.emit_remark_at %found, "found" : !transform.any_op
    transform.yield
  }
}
