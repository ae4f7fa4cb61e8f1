include "mlir/Pass/PassBase.td"

def ControlFlowToScfPass : Pass<"stablehlo-control-flow-to-scf", "::mlir::func::FuncOp"> {
  let summary = "Turn while, if and case into their scf counterparts";
  let description = [{
    Conditions become scalars, and the other values stay tensors.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%p: tensor<i1>, %x: !t, %y: !t) -> !t {
      %0 = "stablehlo.if"(%p) ({ stablehlo.return %x : !t }, { stablehlo.return %y : !t })
          : (tensor<i1>) -> !t
      return %0 : !t
    }
    // becomes
    %extracted = tensor.extract %arg0[] : tensor<i1>
    %0 = scf.if %extracted -> (!t) { scf.yield %arg1 : !t } else { scf.yield %arg2 : !t }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ScalarizePass : Pass<"tenon-scalarize", "::mlir::func::FuncOp"> {
  let summary = "Compute and carry tensors of a few elements as scalars";
  let description = [{
    Applies the element mapping of `--stablehlo-scalars-to-arith` to each element of a tiny tensor,
    looks through the ops that only move data, and gives scf ops one scalar for each element. Loop
    counters and small state then stay in registers.

    ```mlir
    !t = tensor<2xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      return %0 : !t
    }
    // becomes
    %extracted = tensor.extract %arg0[%c0] : !t
    %0 = arith.negf %extracted : f32
    ...
    %extracted_0 = tensor.extract %arg0[%c1] : !t
    %1 = arith.negf %extracted_0 : f32
    %from_elements = tensor.from_elements %0, %1 : !t
    ```
  }];
  let constructor = "createScalarizePass(getDefaultTuning())";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::complex::ComplexDialect", "::mlir::math::MathDialect",
    "::mlir::tensor::TensorDialect", "::tenon::TenonDialect"
  ];
}

def SplitWindowsPass : Pass<"tenon-split-windows", "::mlir::func::FuncOp"> {
  let summary = "Compute long windows from shorter ones, and one axis at a time";
  let description = [{
    Neighbouring windows share their partial results, so a window whose reducer may be reordered
    costs the logarithm of its width. Long windows that do not overlap become a `reduce`.

    ```mlir
    func.func @main(%x: tensor<1024xi32>, %low: tensor<i32>) -> tensor<1000xi32> {
      %0 = "stablehlo.reduce_window"(%x, %low) ({
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %1 = stablehlo.maximum %a, %b : tensor<i32>
        stablehlo.return %1 : tensor<i32>
      }) {window_dimensions = array<i64: 25>} : (tensor<1024xi32>, tensor<i32>) -> tensor<1000xi32>
      return %0 : tensor<1000xi32>
    }
    // becomes
    %0 = "stablehlo.reduce_window"(%arg0, %arg1) ... window_dimensions = array<i64: 5> ...
    %1 = "stablehlo.reduce_window"(%0, %arg1) ... window_dilations = array<i64: 5>, ...
    ```
  }];
  let constructor = "createSplitWindowsPass(getDefaultTuning())";
}

def TransposeTermsPass : Pass<"tenon-transpose-terms", "::mlir::func::FuncOp"> {
  let summary = "Transpose the small tensors that a short reduction reads many times";
  let description = [{
    Where all pairs of points are compared, vectors can then run across the points. The reduction
    becomes a window, which fuses into whatever reads it.

    ```mlir
    !t = tensor<64x64x8xf32>
    func.func @main(%x: tensor<64x8xf32>, %zero: tensor<f32>) -> tensor<64x64xf32> {
      %0 = stablehlo.broadcast_in_dim %x, dims = [0, 2] : (tensor<64x8xf32>) -> !t
      %1 = stablehlo.broadcast_in_dim %x, dims = [1, 2] : (tensor<64x8xf32>) -> !t
      %2 = stablehlo.minimum %0, %1 : !t
      %3 = stablehlo.reduce(%2 init: %zero) applies stablehlo.add across dimensions = [2]
          : (!t, tensor<f32>) -> tensor<64x64xf32>
      return %3 : tensor<64x64xf32>
    }
    // becomes
    %0 = stablehlo.transpose %arg0, dims = [1, 0] ...
    ... = stablehlo.broadcast_in_dim ..., dims = [2, 0] ...
    ... = "stablehlo.reduce_window"(...) <{window_dimensions = array<i64: 1, 1, 8>}> ...
    ```
  }];
  let constructor = "createTransposeTermsPass(getDefaultTuning())";
}

def SplitReductionsPass : Pass<"tenon-split-reductions", "::mlir::func::FuncOp"> {
  let summary = "Reduce long dimensions in two steps";
  let description = [{
    Partial results give threads something to share, keep column sums in the cache and bound the
    rounding error of long sums. The split depends on the shape alone, so the bits of the result do
    not depend on the number of threads.

    ```mlir
    !t = tensor<1048576xf32>
    func.func @main(%x: !t) -> tensor<f32> {
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
          : (!t, tensor<f32>) -> tensor<f32>
      return %0 : tensor<f32>
    }
    // becomes
    %0 = stablehlo.reshape %arg0 : (!t) -> tensor<64x16384xf32>
    %1 = stablehlo.reduce(%0 init: ...) applies stablehlo.add across dimensions = [1] ...
    %2 = stablehlo.reduce(%1 init: ...) applies stablehlo.add across dimensions = [0]
    ```
  }];
  let constructor = "createSplitReductionsPass(getDefaultTuning())";
}

def FormKernelsPass : Pass<"tenon-form-kernels", "::mlir::ModuleOp"> {
  let summary = "Put all array arithmetic into kernels, equal ones being one";
  let description = [{
    An op is stored where that costs less than computing it at each read. The stored ops that one
    pass can compute share a kernel.

    ```mlir
    !t = tensor<64xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      %1 = stablehlo.exponential %0 : !t
      return %1 : !t
    }
    // becomes
    tenon.kernel @loop.0 loop {
    ^bb0(%arg0: !t):
      %0 = stablehlo.negate %arg0 : !t
      %1 = stablehlo.exponential %0 : !t
      tenon.yield %1 : !t
    }
    ...
    %0 = tenon.launch @loop.0(%arg0) : (!t) -> !t
    ```
  }];
  let constructor = "createFormKernelsPass(getDefaultTuning())";
  let options = [Option<"fuse", "fuse", "bool", "true", "Off, each op is a kernel of its own">];
  let dependentDialects = ["::tenon::TenonDialect"];
}

def ObeyMarksPass : Pass<"tenon-obey-marks", "mlir::ModuleOp"> {
  let summary = "Checks the marks that rules have left, and makes a kernel of each unfused op";
  let description = [{
    It runs as soon as only core ops are left. No optimisation looks through a launch, so the op
    stays as it was written.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x {tenon.unfused} : !t
      %1 = stablehlo.exponential %0 : !t
      return %1 : !t
    }
    // becomes
    %0 = tenon.launch @...(%arg0) : (!t) -> !t
    %1 = stablehlo.exponential %0 : !t
    ```
  }];
  let dependentDialects = ["tenon::TenonDialect"];
}
