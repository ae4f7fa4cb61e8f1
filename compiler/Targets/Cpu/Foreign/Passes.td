include "mlir/Pass/PassBase.td"

def LowerForeignPass : Pass<"tenon-lower-foreign", "::mlir::ModuleOp"> {
  let summary = "Turn each foreign kernel into a function of loops and pointers";
  let description = [{
    Upstream's passes bufferize each kernel alone. Its buffers become planned scratch memory.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect"];
}
