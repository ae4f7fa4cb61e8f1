#ifndef TENON_TRANSLATE_PASSES
#define TENON_TRANSLATE_PASSES

include "mlir/Pass/PassBase.td"

def TranslatePass : Pass<"tenon-translate", "mlir::ModuleOp"> {
  let summary = "Rewrites as StableHLO what other producers than JAX leave among it";
  let description = [{
    Importing runs this where a program needs it. Ops of `arith`, `math`, `tensor`, `shape` and
    `mhlo` become StableHLO's, on tensors of rank 0 for scalars and on `i64` for `index`, and each
    constraint becomes a `shape_assertion`. Shardy is left with the ops that JAX emits.

    ```mlir
    func.func @main(%x: tensor<?xf32>) -> index {
      %zero = arith.constant 0 : index
      %size = tensor.dim %x, %zero : tensor<?xf32>
      return %size : index
    }
    // becomes
    %0 = stablehlo.get_dimension_size %arg0, dim = 0 : (tensor<?xf32>) -> tensor<i32>
    %1 = stablehlo.convert %0 : (tensor<i32>) -> tensor<i64>
    return %1 : tensor<i64>
    ```
  }];
  let dependentDialects = ["stablehlo::StablehloDialect", "chlo::ChloDialect", "sdy::SdyDialect"];
}

#endif // TENON_TRANSLATE_PASSES
