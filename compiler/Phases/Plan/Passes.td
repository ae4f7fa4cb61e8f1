include "mlir/Pass/PassBase.td"

def DescribeEntryPass : Pass<"tenon-describe-entry", "mlir::ModuleOp"> {
  let summary = "Records the public function's name and signature in a tenon.entry";
  let description = [{
    The function itself gets a name that can clash with nothing in libc or libm.

    ```mlir
    !t = tensor<8xf32>
    func.func @sin(%x: !t) -> !t { return %x : !t }
    // becomes
    tenon.entry "sin" = @tenon.main {...} : (!t) -> !t
    func.func @tenon.main(%arg0: !t) -> !t
    ```
  }];
  let dependentDialects = ["TenonDialect"];
}

def ReadersFirstPass : Pass<"tenon-readers-first", "mlir::func::FuncOp"> {
  let summary = "Orders the ops that read a tensor before the op that would overwrite it";
  let description = [{
    The update is then the tensor's last use, and needs no copy. A reader that needs the update
    stays behind it, and nothing crosses a check.

    ```mlir
    !t = tensor<8xf32>
    tenon.kernel @k loop { ^bb0(%a: !t): tenon.yield %a : !t }
    func.func @main(%x: !t) -> (!t, !t) {
      %0 = tenon.launch @k(%x) updates 1 : (!t) -> !t
      %1 = tenon.launch @k(%x) : (!t) -> !t
      return %0, %1 : !t, !t
    }
    // becomes
    %0 = tenon.launch @k(%arg0) : (!t) -> !t
    %1 = tenon.launch @k(%arg0) updates 1 : (!t) -> !t
    return %1, %0 : !t, !t
    ```
  }];
}

def BufferizePass : Pass<"tenon-bufferize", "mlir::func::FuncOp"> {
  let summary = "Turns tensors into buffers, updating in place where a tensor dies";
  let description = [{
    Results become arguments. A value that leaves a block is computed straight into the buffer where
    it is wanted, and a loop whose carry cannot stay in one buffer rotates pointers.

    ```mlir
    !t = tensor<8xf32>
    tenon.kernel @k loop { ^bb0(%a: !t): tenon.yield %a : !t }
    func.func @main(%x: !t) -> !t {
      %0 = tenon.launch @k(%x) : (!t) -> !t
      %1 = tenon.launch @k(%0) updates 1 : (!t) -> !t
      return %1 : !t
    }
    // becomes
    func.func @main(%arg0: !llvm.ptr, %arg1: !llvm.ptr) {
      tenon.run @k reads(%arg0) writes(%arg1)
      tenon.run @k updates(%arg1)
      return
    }
    ```
  }];
  let dependentDialects = ["TenonDialect"];
}

def PlaceBuffersPass : Pass<"tenon-place-buffers", "mlir::ModuleOp"> {
  let summary = "Gives each buffer an offset in one arena, by lifetime and size";
  let description = [{
    Each buffer takes the smallest hole that fits, and the arena grows when there is none. Offsets
    are aligned to 64 bytes.

    ```mlir
    tenon.entry "f" = @f {kernel_count = 0} : () -> ()
    func.func @f() {
      %a = tenon.alloc affine_map<() -> (100)>
      %b = tenon.alloc affine_map<() -> (64)>
      tenon.dealloc %a
      %c = tenon.alloc affine_map<() -> (64)>
      return
    }
    // becomes
    tenon.entry "f" = @f {arena = affine_map<() -> (192)>, ...}
    ...
    %0 = tenon.arena affine_map<() -> (0)>
    %1 = tenon.arena affine_map<() -> (128)>
    %2 = tenon.arena affine_map<() -> (0)>
    ```
  }];
}
