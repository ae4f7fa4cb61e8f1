#ifndef TENON_IMPORT_PASSES
#define TENON_IMPORT_PASSES

include "mlir/Pass/PassBase.td"

def FormManualRegionsPass : Pass<"tenon-form-manual-regions", "mlir::ModuleOp"> {
  let summary = "Turns the custom calls that mark manual regions into Shardy's op";
  let description = [{
    Importing runs this where a program needs it. GSPMD, and Shardy on its way through HLO, cut
    tensors into shards with one custom call and join them with another. The ops that shards pass
    through between them become an `sdy.manual_computation`.

    ```mlir
    func.func @main(%x: tensor<4xf32> {mhlo.sharding = "{devices=[2]<=[2]}"}) -> tensor<4xf32> {
      %0 = stablehlo.custom_call @SPMDFullToShardShape(%x) : (tensor<4xf32>) -> tensor<2xf32>
      %1 = stablehlo.reverse %0, dims = [0] : tensor<2xf32>
      %2 = stablehlo.custom_call @SPMDShardToFullShape(%1) {mhlo.sharding = "{devices=[2]<=[2]}"}
          : (tensor<2xf32>) -> tensor<4xf32>
      return %2 : tensor<4xf32>
    }
    // becomes
    %0 = sdy.manual_computation(%arg0) ... manual_axes={"tiles0"} (%arg1: tensor<2xf32>) {
      %1 = stablehlo.reverse %arg1, dims = [0] : tensor<2xf32>
      sdy.return %1 : tensor<2xf32>
    ```
  }];
  let dependentDialects = ["sdy::SdyDialect"];
}

#endif // TENON_IMPORT_PASSES
