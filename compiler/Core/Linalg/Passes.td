include "mlir/Pass/PassBase.td"

def CoreToLinalgPass : Pass<"tenon-core-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Rewrite a simplified, static program in upstream's dialects";
  let description = [{
    The last step of `--stablehlo-to-linalg`. Control flow must already be `scf`. If any op has no
    such form, the pass names it and changes nothing.
  }];
}
