include "mlir/Pass/PassBase.td"

def LinkPass : Pass<"tenon-link", "mlir::ModuleOp"> {
  let summary = "Writes what the last phase leaves to a library and its C header";
  let description = [{The IR stays as it is. It is trusted, as native code is.}];
  let options = [
    Option<"output", "output", "std::string", "", "The library's path">,
    Option<"cpu", "cpu", "std::string", "", "The processor's name in LLVM; empty for this one">,
    Option<"triple", "target", "std::string", "", "The system, such as aarch64-linux-gnu">,
    Option<"optimize", "optimize", "bool", "true", "Whether LLVM's optimiser runs">];
}
