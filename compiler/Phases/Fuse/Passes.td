include "mlir/Pass/PassBase.td"

def ControlFlowToScfPass : Pass<"stablehlo-control-flow-to-scf", "::mlir::func::FuncOp"> {
  let summary = "Turn while, if and case into their scf counterparts";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ScalarizePass : Pass<"tenon-scalarize", "::mlir::func::FuncOp"> {
  let summary = "Compute and carry tensors of a few elements as scalars";
  let constructor = "createScalarizePass(getDefaultTuning())";
  let description = [{
    Applies the element mapping of `--stablehlo-scalars-to-arith` to each element of a tiny
    tensor, looks through the ops that only move data, and gives scf ops one scalar for each
    element. Loop counters and small state then stay in registers.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::complex::ComplexDialect", "::mlir::math::MathDialect",
    "::mlir::tensor::TensorDialect", "::tenon::TenonDialect"
  ];
}

def SplitReductionsPass : Pass<"tenon-split-reductions", "::mlir::func::FuncOp"> {
  let summary = "Reduce long dimensions in two steps";
  let constructor = "createSplitReductionsPass(getDefaultTuning())";
  let description = [{
    Partial results give threads something to share, keep column sums in the cache and bound the
    rounding error of long sums. The split depends on the shape alone, so the bits of the result do
    not depend on the number of threads.
  }];
}

def FormKernelsPass : Pass<"tenon-form-kernels", "::mlir::ModuleOp"> {
  let summary = "Put all array arithmetic into kernels, equal ones being one";
  let constructor = "createFormKernelsPass(getDefaultTuning())";
  let options = [Option<"fuse", "fuse", "bool", "true", "Off, each op is a kernel of its own">];
  let dependentDialects = ["::tenon::TenonDialect"];
}

def ObeyMarksPass : Pass<"tenon-obey-marks", "mlir::ModuleOp"> {
  let summary = "Checks the marks that rules have left, and makes a kernel of each unfused op";
  let description = [{
    It runs as soon as only core ops are left. No optimisation looks through a launch, so the op
    stays as it was written.
  }];
  let dependentDialects = ["tenon::TenonDialect"];
}
