include "mlir/Pass/PassBase.td"

def LowerDevicesPass : Pass<"tenon-lower-devices", "::mlir::ModuleOp"> {
  let summary = "Turns a program for several devices into the code that each of them runs";
  let description = [{
    Takes inlined functions. Afterwards there are no meshes, manual regions, collectives, device ids
    or futures. On one device they simply have their values. On several, they are ordinary ops
    around a few kernels of the runtime that move bytes.

    ```mlir
    func.func @main() -> tensor<ui32> {
      %0 = stablehlo.replica_id : tensor<ui32>
      return %0 : tensor<ui32>
    }
    // becomes
    %c = stablehlo.constant dense<0> : tensor<ui32>
    return %c : tensor<ui32>
    ```
  }];
  let constructor = "createLowerDevicesPass(getDefaultTuning())";
  let dependentDialects = ["::tenon::TenonDialect", "::tenon::stablehlo::StablehloDialect"];
}
