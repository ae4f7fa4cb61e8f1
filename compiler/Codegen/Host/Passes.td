include "mlir/Pass/PassBase.td"

def InlineKernelsPass : Pass<"tenon-inline-kernels", "mlir::ModuleOp"> {
  let summary = "Has small kernels inlined into loops, where a call would cost as much as their work";
}

def SplitFunctionsPass : Pass<"tenon-split-functions", "mlir::ModuleOp"> {
  let summary = "Moves the pieces of an entry function's long blocks to functions of their own";
  let description = [{
    LLVM's time on a function grows faster than its length. Scalars pass between the pieces through
    memory, so what is left of a block is short however many of them are live.
  }];
  let options = [Option<"pieceSize", "piece-size", "unsigned", "1000",
                        "The size of a piece, in scalar ops. A block is long from eight pieces on">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::LLVM::LLVMDialect"];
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

def LowerToLLVMPass : Pass<"tenon-lower-to-llvm", "mlir::ModuleOp"> {
  let summary = "Converts all code to the LLVM dialect";
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::cf::ControlFlowDialect",
                           "mlir::LLVM::LLVMDialect", "mlir::math::MathDialect",
                           "mlir::ub::UBDialect",
                           "mlir::vector::VectorDialect"];
}
