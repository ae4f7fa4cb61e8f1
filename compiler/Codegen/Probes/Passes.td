include "mlir/Pass/PassBase.td"

def InsertProbesPass : Pass<"tenon-insert-probes", "mlir::ModuleOp"> {
  let summary = "Has a planned program tell a profiler what it is about to run";
  let description = [{
    Kernel runs, native calls and copies are sites, numbered from 1. A probe before each passes its
    number to the `ProbeHook` at the address `hook`, and a probe after it passes 0, unless another
    site follows at once. The address makes the library fit for this process only.
  }];
  let options = [Option<"hook", "hook", "uint64_t", "0", "The address of the ProbeHook">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::LLVM::LLVMDialect",
                           "mlir::scf::SCFDialect"];
}
