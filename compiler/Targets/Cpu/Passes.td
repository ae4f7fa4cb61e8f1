include "mlir/Pass/PassBase.td"

def ChannelsLastPass : Pass<"tenon-channels-last", "::mlir::func::FuncOp"> {
  let summary = "Moves the features of convolutions, and of what follows them, to the last dimension";
  let dependentDialects = ["::tenon::stablehlo::StablehloDialect"];
}

def EmitKernelsPass : Pass<"tenon-emit-kernels", "::mlir::ModuleOp"> {
  let summary = "Turn each kernel into a function of loops, vectors and pointers";
  let options = [
    Option<"cpu", "cpu", "std::string", [{""}], "The processor's name in LLVM; empty for this one">,
    Option<"triple", "target", "std::string", "", "The system, such as aarch64-linux-gnu">,
    Option<"optimize", "optimize", "bool", "true", "Off, all code is scalar and in source order">,
    Option<"inexactConvolutions", "inexact-convolutions", "bool", "false",
           "Allows Winograd's F(4x4, 3x3)">,
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::complex::ComplexDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def LowerParallelPass : Pass<"tenon-lower-parallel", "mlir::ModuleOp"> {
  let summary = "Outlines parallel bodies as tasks and lays out scratch memory";
  let description = [{Each function's last argument must be the frame.}];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::complex::ComplexDialect",
                           "mlir::LLVM::LLVMDialect", "mlir::vector::VectorDialect"];
}
