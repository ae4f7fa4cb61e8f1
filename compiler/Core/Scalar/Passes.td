include "mlir/Pass/PassBase.td"

def ScalarsToArithPass : Pass<"stablehlo-scalars-to-arith"> {
  let summary = "Rewrite element ops on rank-0 tensors as scalar arithmetic";
  let description = [{
    An element op whose operands all have rank 0 becomes `tensor.extract`, ops of the `arith`,
    `math` and `complex` dialects, and `tensor.from_elements`. Unsigned tensors are cast to signless
    ones and back. A `stablehlo.return` directly inside a function becomes `func.return`. Ops on
    other ranks stay as they are.
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::complex::ComplexDialect",
                           "mlir::func::FuncDialect", "mlir::math::MathDialect",
                           "mlir::tensor::TensorDialect"];
}
