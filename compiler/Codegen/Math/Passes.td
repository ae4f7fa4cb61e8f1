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
      %4 = arith.mulf %1, %3 : f32
      ...
      %6 = arith.truncf %5 : f32 to f16
      %7 = arith.bitcast %6 : f16 to i16
      return %7 : i16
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
      %0 = math.cbrt %x : f64
      return %0 : f64
    }
    // becomes
    %0 = call @cbrt(%arg0) : (f64) -> f64
    // One step of Newton's method
    ...
    func.func private @cbrt(f64) -> f64
    ```
  }];
  let options = [Option<"fma", "fma", "bool", "true", "The CPU has a fused multiply-add">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::func::FuncDialect",
                           "mlir::math::MathDialect", "mlir::scf::SCFDialect",
                           "mlir::vector::VectorDialect"];
}
