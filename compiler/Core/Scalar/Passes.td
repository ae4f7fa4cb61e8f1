include "mlir/Pass/PassBase.td"

def ScalarsToArithPass : Pass<"stablehlo-scalars-to-arith"> {
  let summary = "Rewrite element ops on rank-0 tensors as scalar arithmetic";
  let description = [{
    An element op whose operands all have rank 0 becomes `tensor.extract`, ops of the `arith`,
    `math` and `complex` dialects, and `tensor.from_elements`. Unsigned tensors are cast to signless
    ones and back. A `stablehlo.return` directly inside a function becomes `func.return`. Ops on
    other ranks stay as they are.

    ```mlir
    !t = tensor<f32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      return %0 : !t
    }
    // becomes
    %extracted = tensor.extract %arg0[] : !t
    %0 = arith.negf %extracted : f32
    %from_elements = tensor.from_elements %0 : !t
    ```
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::complex::ComplexDialect",
                           "mlir::func::FuncDialect", "mlir::math::MathDialect",
                           "mlir::tensor::TensorDialect"];
}
