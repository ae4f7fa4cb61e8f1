include "mlir/Pass/PassBase.td"

def ExpandComplexPass : Pass<"tenon-expand-complex", "mlir::ModuleOp"> {
  let summary = "Compute complex operations on their real and imaginary parts";
  let description = [{
    Leaves only `complex.create`, `complex.re` and `complex.im`, where a complex value meets a loop,
    a call or a selection.

    ```mlir
    func.func @f(%z: complex<f32>) -> complex<f32> {
      %0 = complex.conj %z : complex<f32>
      return %0 : complex<f32>
    }
    // becomes
    %0 = complex.re %arg0 : complex<f32>
    %1 = complex.im %arg0 : complex<f32>
    %2 = arith.negf %1 : f32
    %3 = complex.create %0, %2 : complex<f32>
    ```
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::math::MathDialect"];
}

def EmulateNarrowFloatsPass : Pass<"tenon-emulate-narrow-floats", "mlir::ModuleOp"> {
  let summary = "Hold floats narrower than f32 in integers, and compute with them in f32";
  let description = [{
    Each operation widens its operands and rounds its result once, to nearest even.

    ```mlir
    // tenon-opt --tenon-emulate-narrow-floats=native-half
    func.func @f(%x: f16) -> f16 {
      %0 = arith.mulf %x, %x : f16
      return %0 : f16
    }
    // becomes
    func.func @f(%arg0: i16) -> i16 {
      %0 = arith.bitcast %arg0 : i16 to f16
      %1 = arith.extf %0 : f16 to f32
      ...
      %6 = arith.mulf %2, %5 : f32
      ...
      %8 = arith.truncf %7 : f32 to f16
      %9 = arith.bitcast %8 : f16 to i16
      return %9 : i16
    }
    ```
  }];
  let options = [Option<"nativeHalf", "native-half", "bool", "false",
                        "The CPU converts between f16 and f32">];
  let dependentDialects = ["mlir::LLVM::LLVMDialect",
                           "mlir::arith::ArithDialect", "mlir::math::MathDialect"];
}

def ExpandMathPass : Pass<"tenon-expand-math", "mlir::ModuleOp"> {
  let summary = "Replace elementary functions by inline code or calls to the C library";
  let description = [{
    A scalar and each lane of a vector get the same bits.

    ```mlir
    func.func @f(%x: f64) -> f64 {
      %0 = math.log10 %x : f64
      return %0 : f64
    }
    // becomes
    %0 = call @log10(%arg0) : (f64) -> f64
    ...
    func.func private @log10(f64) -> f64
    ```
  }];
  let options = [Option<"fma", "fma", "bool", "true", "The CPU has a fused multiply-add">,
                 Option<"avx512", "avx512", "bool", "false", "The CPU has AVX-512">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::func::FuncDialect",
                           "mlir::math::MathDialect", "mlir::scf::SCFDialect",
                           "mlir::vector::VectorDialect", "mlir::LLVM::LLVMDialect"];
}

def FusePolynomialsPass : Pass<"tenon-fuse-polynomials"> {
  let summary = "Evaluate Horner's rule with fused multiply-adds";
  let description = [{
    Takes chains of four or more steps `y * x + c` with one `x`, in f32 or f64, whose inner
    results have no other use. It runs before fusion, so every copy of a step rounds in the same
    way.

    ```mlir
    func.func @f(%x: tensor<8xf32>, %c: tensor<8xf32>) -> tensor<8xf32> {
      %0 = stablehlo.multiply %c, %x : tensor<8xf32>
      %1 = stablehlo.add %0, %c : tensor<8xf32>
      %2 = stablehlo.multiply %1, %x : tensor<8xf32>
      %3 = stablehlo.add %2, %c : tensor<8xf32>
      %4 = stablehlo.multiply %3, %x : tensor<8xf32>
      %5 = stablehlo.add %4, %c : tensor<8xf32>
      %6 = stablehlo.multiply %5, %x : tensor<8xf32>
      %7 = stablehlo.add %6, %c : tensor<8xf32>
      return %7 : tensor<8xf32>
    }
    // becomes
    %0 = stablehlo.fma %arg1, %arg0, %arg1 : tensor<8xf32>
    %1 = stablehlo.fma %0, %arg0, %arg1 : tensor<8xf32>
    %2 = stablehlo.fma %1, %arg0, %arg1 : tensor<8xf32>
    %3 = stablehlo.fma %2, %arg0, %arg1 : tensor<8xf32>
    ```
  }];
}
