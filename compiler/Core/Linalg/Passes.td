include "mlir/Pass/PassBase.td"

def CoreToLinalgPass : Pass<"tenon-core-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Rewrite a simplified, static program in upstream's dialects";
  let description = [{
    The last step of `--stablehlo-to-linalg`. Control flow must already be `scf`. If any op has no
    such form, the pass names it and changes nothing.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      return %0 : !t
    }
    // becomes
    %1 = linalg.generic {...} ins(%arg0 : !t) outs(%0 : !t) {
    ^bb0(%in: f32, %out: f32):
      %2 = arith.negf %in : f32
      linalg.yield %2 : f32
    } -> !t
    ```
  }];
}
