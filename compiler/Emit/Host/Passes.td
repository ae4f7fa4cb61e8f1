include "mlir/Pass/PassBase.td"

def SizeFunctionsPass : Pass<"tenon-size-functions", "mlir::ModuleOp"> {
  let summary = "Has small kernels inlined into loops, and splits long sequences of kernels";
  let description = [{
    A call costs as much as a small kernel's work, and LLVM's time on one block grows faster than
    the block's length.
  }];
  let options = [Option<"maxRuns", "max-runs", "unsigned", "128",
                        "The longest sequence of runs and copies to leave in one function">];
}

def LowerBuffersPass : Pass<"tenon-lower-buffers", "mlir::ModuleOp"> {
  let summary = "Passes the call's frame to every function and lowers the ops on buffers";
  let description = [{
    An entry function takes the signature that the runtime calls. A failed check or native kernel
    returns from it, and its loops end when the call is cancelled.
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::cf::ControlFlowDialect",
                           "mlir::complex::ComplexDialect", "mlir::LLVM::LLVMDialect"];
}

def LowerParallelPass : Pass<"tenon-lower-parallel", "mlir::ModuleOp"> {
  let summary = "Outlines parallel bodies as tasks and lays out scratch memory";
  let description = [{Each function's last argument must be the frame.}];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::complex::ComplexDialect",
                           "mlir::LLVM::LLVMDialect", "mlir::vector::VectorDialect"];
}

def LowerToLLVMPass : Pass<"tenon-lower-to-llvm", "mlir::ModuleOp"> {
  let summary = "Converts all code to the LLVM dialect";
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::cf::ControlFlowDialect",
                           "mlir::LLVM::LLVMDialect", "mlir::math::MathDialect",
                           "mlir::ub::UBDialect",
                           "mlir::vector::VectorDialect"];
}
