include "mlir/Pass/PassBase.td"

def OutlineForeignPass : Pass<"tenon-outline-foreign", "::mlir::ModuleOp"> {
  let summary = "Move what handlers wrote in upstream dialects into foreign kernels";
  let description = [{
    Each run of `arith`, `math`, `complex`, `scf`, `tensor`, `linalg` and `affine` ops becomes a
    kernel that the later phases only launch. An `scf` op that holds StableHLO becomes StableHLO's
    control flow instead.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect", "::tenon::TenonDialect",
    "::tenon::stablehlo::StablehloDialect"
  ];
}

def LowerForeignPass : Pass<"tenon-lower-foreign", "::mlir::ModuleOp"> {
  let summary = "Turn each foreign kernel into a function of loops and pointers";
  let description = [{
    Upstream's passes bufferize each kernel alone. Its buffers become planned scratch memory.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect"];
}
