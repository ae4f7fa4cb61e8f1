include "mlir/Pass/PassBase.td"

def PrecomputePass : Pass<"tenon-precompute", "::mlir::ModuleOp"> {
  let summary = "Computes once what depends only on weights, and packs those of products";
  let description = [{
    Takes core ops. The work is compiled for this machine and run, so it has the speed and the
    values that it would have had in a call.

    ```mlir
    // tenon-opt --tenon-bind=files=weights.npz --tenon-precompute --tenon-prune
    // weights.npz holds w.
    !t = tensor<8192xf32>
    func.func @main(%x: !t loc("x"), %w: !t loc("w")) -> !t {
      %0 = stablehlo.exponential %w : !t
      %1 = stablehlo.add %x, %0 : !t
      return %1 : !t
    }
    // becomes
    %cst = stablehlo.constant dense<"0x..."> : !t
    %0 = stablehlo.add %arg0, %cst : !t
    ```
  }];
  // Only the pipeline has a compiler to give it.
  let constructor = "createPrecomputePass(compileForHost, createDefaultTarget()->getWeightLayout())";
  let dependentDialects = ["::tenon::TenonDialect"];
}
