include "mlir/Pass/PassBase.td"

def InsertProbesPass : Pass<"tenon-insert-probes", "mlir::ModuleOp"> {
  let summary = "Has a planned program tell a profiler what it is about to run";
  let description = [{
    Kernel runs, native calls and copies are sites, numbered from 1. A probe before each passes its
    number to the `ProbeHook` at the address `hook`, and a probe after it passes 0, unless another
    site follows at once. The address makes the library fit for this process only.

    ```mlir
    // tenon-opt --tenon-insert-probes=hook=4096
    func.func private @k(%p: !llvm.ptr) { return }
    func.func @f(%out: !llvm.ptr) {
      tenon.run @k writes(%out)
      return
    }
    // becomes
    scf.if ... {
      ... llvm.call %1(%9, %c1_i64) ...
    }
    tenon.run @k writes(%arg0)
    ...
    scf.if ... {
      ... llvm.call %5(%9, %c0_i64) ...
    }
    ```
  }];
  let options = [Option<"hook", "hook", "uint64_t", "0", "The address of the ProbeHook">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::LLVM::LLVMDialect",
                           "mlir::scf::SCFDialect"];
}
