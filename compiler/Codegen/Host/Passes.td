include "mlir/Pass/PassBase.td"

def InlineKernelsPass : Pass<"tenon-inline-kernels", "mlir::ModuleOp"> {
  let summary = "Has small kernels inlined into loops, where a call would cost as much as their work";
  let description = [{
    It marks short kernels without loops or memory of their own, those in the deepest loops first,
    until the entry has grown by its budget. LLVM does the inlining. Small buffers that only such
    kernels use move to the stack, from where LLVM takes them into registers.

    ```mlir
    func.func private @k(%p: !llvm.ptr) { return }
    tenon.entry "f" = @f {kernel_count = 1} : () -> tensor<f32>
    func.func @f(%out: !llvm.ptr) {
      %more = tenon.load %out[affine_map<() -> (0)>] : i1
      scf.while : () -> () {
        scf.condition(%more)
      } do {
        tenon.run @k updates(%out)
        scf.yield
      }
      return
    }
    // becomes
    func.func private @k(%arg0: !llvm.ptr) attributes {always_inline}
    ```
  }];
}

def ShareOutTripsPass : Pass<"tenon-share-out-trips", "mlir::ModuleOp"> {
  let summary = "Runs the trips of a loop on the call's threads, if they are marked as independent";
  let description = [{
    Each task takes a range of trips, and has the buffers of the loop's body to itself. The kernels
    that it runs use no further threads.

    ```mlir
    func.func private @k(%p: !llvm.ptr) { return }
    func.func @f(%out: !llvm.ptr) {
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      %two = arith.constant 2 : i64
      %0 = scf.while (%i = %zero) : (i64) -> i64 {
        %more = arith.cmpi slt, %i, %two : i64
        scf.condition(%more) %i : i64
      } do {
      ^bb0(%i: i64):
        tenon.run @k updates(%out)
        %next = arith.addi %i, %one : i64
        scf.yield %next : i64
      } attributes {tenon.independent = 2}
      return
    }
    // becomes
    call @tenon.trips(%arg0)
    ...
    tenon.parallel
    ```
  }];
  let dependentDialects = ["::tenon::TenonDialect"];
}

def SplitFunctionsPass : Pass<"tenon-split-functions", "mlir::ModuleOp"> {
  let summary = "Moves the pieces of an entry function's long blocks to functions of their own";
  let description = [{
    LLVM's time on a function grows faster than its length. Scalars pass between the pieces through
    memory, so what is left of a block is short however many of them are live.

    ```mlir
    // tenon-opt --tenon-split-functions=piece-size=1
    func.func private @k(%p: !llvm.ptr) { return }
    tenon.entry "f" = @f {kernel_count = 1} : () -> tensor<f32>
    func.func @f(%out: !llvm.ptr) {
      tenon.run @k writes(%out)
      tenon.run @k updates(%out)
      return
    }
    // becomes
    func.func @f(%arg0: !llvm.ptr) {
      call @tenon.piece.0(%arg0) : (!llvm.ptr) -> ()
      call @tenon.piece.1(%arg0) : (!llvm.ptr) -> ()
      return
    }
    func.func private @tenon.piece.0(%arg0: !llvm.ptr) {
      tenon.run @k writes(%arg0)
    ```
  }];
  let options = [Option<"pieceSize", "piece-size", "unsigned", "1000",
                        "The size of a piece, in scalar ops. A block is long from eight pieces on">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::LLVM::LLVMDialect"];
}

def LowerBuffersPass : Pass<"tenon-lower-buffers", "mlir::ModuleOp"> {
  let summary = "Passes the call's frame to every function and lowers the ops on buffers";
  let description = [{
    An entry function takes the signature that the runtime calls. A failed check or native kernel
    returns from it, and its loops end when the call is cancelled.

    ```mlir
    func.func private @k(%p: !llvm.ptr) { return }
    tenon.entry "f" = @f {kernel_count = 1} : () -> tensor<f32>
    func.func @f(%out: !llvm.ptr) {
      tenon.run @k writes(%out)
      return
    }
    // becomes
    // The arguments, the results and the frame
    func.func @f(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr) -> i32 {
      %0 = llvm.load %arg1 : !llvm.ptr -> !llvm.ptr
      call @k(%0, %arg2) : (!llvm.ptr, !llvm.ptr) -> ()
      %c0_i32 = arith.constant 0 : i32
      return %c0_i32 : i32
    }
    ```
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::cf::ControlFlowDialect",
                           "mlir::complex::ComplexDialect", "mlir::LLVM::LLVMDialect"];
}

def LowerToLLVMPass : Pass<"tenon-lower-to-llvm", "mlir::ModuleOp"> {
  let summary = "Converts all code to the LLVM dialect";
  let description = [{
    No fast-math flag is set.

    ```mlir
    func.func @f(%x: f32) -> f32 {
      %0 = math.sqrt %x : f32
      return %0 : f32
    }
    // becomes
    llvm.func @f(%arg0: f32) -> f32 {
      %0 = llvm.intr.sqrt(%arg0) : (f32) -> f32
      llvm.return %0 : f32
    }
    ```
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::cf::ControlFlowDialect",
                           "mlir::LLVM::LLVMDialect", "mlir::math::MathDialect",
                           "mlir::ub::UBDialect",
                           "mlir::vector::VectorDialect"];
}
