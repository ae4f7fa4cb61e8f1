include "mlir/Pass/PassBase.td"

def LinkPass : Pass<"tenon-link", "mlir::ModuleOp"> {
  let summary = "Writes what the last phase leaves to a library and its C header";
  let description = [{
    The IR stays as it is. It is trusted, as native code is.

    ```mlir
    // tenon-opt --tenon-phases --tenon-link=output=model.so
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      return %0 : !t
    }
    // becomes
    // model.so and model.h, from this IR
    llvm.func @tenon.main(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr) -> i32 {...}
    ```
  }];
  let options = [
    Option<"output", "output", "std::string", "", "The library's path">,
    Option<"cpu", "cpu", "std::string", "", "The CPU's name in LLVM; empty for this one">,
    Option<"triple", "target", "std::string", "", "The system, such as aarch64-linux-gnu">,
    Option<"optimize", "optimize", "bool", "true", "Whether LLVM's optimiser runs">];
}
