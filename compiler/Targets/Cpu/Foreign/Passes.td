include "mlir/Pass/PassBase.td"

def LowerForeignPass : Pass<"tenon-lower-foreign", "::mlir::ModuleOp"> {
  let summary = "Turn each foreign kernel into a function of loops and pointers";
  let description = [{
    Upstream's passes bufferize each kernel alone. Its buffers become planned scratch memory.

    ```mlir
    // tenon-opt --tenon-outline-foreign --tenon-plan --tenon-lower-foreign
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = math.exp %x : !t
      return %0 : !t
    }
    // becomes
    func.func private @foreign(%arg0: !llvm.ptr {llvm.noalias}, %arg1: !llvm.ptr {llvm.noalias}) {
      ...
      scf.for %arg2 = %c0 to %c8 step %c1 {
        ... = llvm.load ...
        ... = math.exp ...
        llvm.store ...
      }
    ```
  }];
  let dependentDialects = ["::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect"];
}
