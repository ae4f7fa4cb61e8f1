include "mlir/Pass/PassBase.td"

def PrecomputePass : Pass<"tenon-precompute", "::mlir::ModuleOp"> {
  let summary = "Computes once what depends only on weights, and packs those of products";
  let description = [{
    Takes core ops. The work is compiled for this machine and run, so it has the speed and the
    values that it would have had in a call.
  }];
  // Only the pipeline has a compiler to give it.
  let constructor = "createPrecomputePass(compileForHost, createDefaultTarget()->getWeightLayout())";
  let dependentDialects = ["::tenon::TenonDialect"];
}
