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

def PackInvariantsPass : Pass<"tenon-pack-invariants", "::mlir::func::FuncOp"> {
  let summary = "Packs a product's right operand before the loop in which it stays the same";
  let description = [{
    Takes core ops. A product of many rows would otherwise pack it on every trip.

    ```mlir
    // tenon-opt --tenon-pack-invariants
    !t = tensor<32x32xf32>
    func.func @main(%x: !t, %w: !t, %go: tensor<i1>) -> !t {
      %0 = stablehlo.while(%h = %x) : !t cond {
        stablehlo.return %go : tensor<i1>
      } do {
        %1 = stablehlo.dot_general %h, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t
        stablehlo.return %1 : !t
      }
      return %0 : !t
    }
    // becomes
    %1 = stablehlo.transpose %0, dims = [1, 0, 2] : (tensor<32x2x16xf32>) -> tensor<2x32x16xf32>
    ```
  }];
  let constructor = "createPackInvariantsPass(createDefaultTarget()->getTuning(), "
                    # "createDefaultTarget()->getWeightLayout())";
}
