include "mlir/Pass/PassBase.td"

def LowerDevicesPass : Pass<"tenon-lower-devices", "::mlir::ModuleOp"> {
  let summary = "Turns a program for several devices into the code that each of them runs";
  let constructor = "createLowerDevicesPass(getDefaultTuning())";
  let description = [{
    Takes inlined functions. Afterwards there are no meshes, manual regions, collectives, device ids
    or futures. On one device they simply have their values. On several, they are ordinary ops
    around a few kernels of the runtime that move bytes.
  }];
  let dependentDialects = ["::tenon::TenonDialect", "::tenon::stablehlo::StablehloDialect"];
}
