include "mlir/Pass/PassBase.td"

def ChannelsLastPass : Pass<"tenon-channels-last", "::mlir::func::FuncOp"> {
  let summary = "Moves the features of convolutions, and of what follows them, to the last dimension";
  let description = [{
    Vectors then run along the features. `--tenon-peephole` cancels the transposes between
    neighbours.

    ```mlir
    !x = tensor<1x16x32xf32>
    !w = tensor<16x16x1xf32>
    func.func @main(%x: !x, %w: !w) -> !x {
      %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {}
          {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!x, !w) -> !x
      return %0 : !x
    }
    // becomes
    %0 = stablehlo.transpose %arg0, dims = [0, 2, 1] : (!x) -> tensor<1x32x16xf32>
    %1 = stablehlo.convolution(%0, %arg1) dim_numbers = [b, 0, f]x[o, i, 0]->[b, 0, f], ...
    %2 = stablehlo.transpose %1, dims = [0, 2, 1] : (tensor<1x32x16xf32>) -> !x
    ```
  }];
  let dependentDialects = ["::tenon::stablehlo::StablehloDialect"];
}

def EmitKernelsPass : Pass<"tenon-emit-kernels", "::mlir::ModuleOp"> {
  let summary = "Turn each kernel into a function of loops, vectors and pointers";
  let description = [{
    Each kind of kernel has its schedules, which docs/internals/codegen.md describes. The CPU
    decides the width of the vectors.

    ```mlir
    // tenon-opt --tenon-phases=until=plan --tenon-emit-kernels
    !t = tensor<1024xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      return %0 : !t
    }
    // becomes
    func.func private @loop.0(%arg0: !llvm.ptr {llvm.noalias}, %arg1: !llvm.ptr {llvm.noalias})
      ...
      scf.for ... {
        ... = llvm.load ... -> vector<...xf32>
        ... = arith.negf ... : vector<...xf32>
        ... llvm.store ...
      }
    ```
  }];
  let options = [
    Option<"cpu", "cpu", "std::string", [{""}], "The CPU's name in LLVM; empty for this one">,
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
  let description = [{
    Each function's last argument must be the frame.

    ```mlir
    // tenon-opt --tenon-lower-parallel
    func.func private @k(%p: !llvm.ptr, %frame: !llvm.ptr) {
      %tasks = arith.constant 8 : i64
      tenon.parallel %tasks {
      ^bb0(%i: i64):
        llvm.store %i, %p : i64, !llvm.ptr
        tenon.yield
      }
      return
    }
    tenon.entry "k" = @k {kernel_count = 1} : () -> ()
    // becomes
    func.func private @k.body(%arg0: i64, ...) {...}
    llvm.func @k.task(...) {... func.call @k.body(...) ...}
    func.func private @k(%arg0: !llvm.ptr, %arg1: !llvm.ptr) {
      ... = llvm.mlir.addressof @k.task ...
      llvm.call @tenon_parallel(%arg1, ...)
    ```
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::complex::ComplexDialect",
                           "mlir::LLVM::LLVMDialect", "mlir::vector::VectorDialect"];
}
