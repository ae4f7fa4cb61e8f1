include "mlir/Pass/PassBase.td"

def ExpandComplexPass : Pass<"tenon-expand-complex", "mlir::ModuleOp"> {
  let summary = "Compute complex operations on their real and imaginary parts";
  let description = [{
    Leaves only `complex.create`, `complex.re` and `complex.im`, where a complex value meets a loop,
    a call or a selection.
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::math::MathDialect"];
}

def EmulateNarrowFloatsPass : Pass<"tenon-emulate-narrow-floats", "mlir::ModuleOp"> {
  let summary = "Hold floats narrower than f32 in integers, and compute with them in f32";
  let description = [{
    Each operation widens its operands and rounds its result once, to nearest even.
  }];
  let options = [Option<"nativeHalf", "native-half", "bool", "false",
                        "The processor converts between f16 and f32">];
  let dependentDialects = ["mlir::LLVM::LLVMDialect",
                           "mlir::arith::ArithDialect", "mlir::math::MathDialect"];
}

def ExpandMathPass : Pass<"tenon-expand-math", "mlir::ModuleOp"> {
  let summary = "Replace elementary functions by inline code or calls to the C library";
  let description = [{
    A scalar and each lane of a vector get the same bits.
  }];
  let options = [Option<"fma", "fma", "bool", "true", "The processor has a fused multiply-add">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::func::FuncDialect",
                           "mlir::math::MathDialect", "mlir::scf::SCFDialect",
                           "mlir::vector::VectorDialect"];
}
