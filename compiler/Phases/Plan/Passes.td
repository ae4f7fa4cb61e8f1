include "mlir/Pass/PassBase.td"

def DescribeEntryPass : Pass<"tenon-describe-entry", "mlir::ModuleOp"> {
  let summary = "Records the public function's name and signature in a tenon.entry";
  let description = [{
    The function itself gets a name that can clash with nothing in libc or libm.
  }];
  let dependentDialects = ["TenonDialect"];
}

def ReadersFirstPass : Pass<"tenon-readers-first", "mlir::func::FuncOp"> {
  let summary = "Orders the ops that read a tensor before the op that would overwrite it";
}

def BufferizePass : Pass<"tenon-bufferize", "mlir::func::FuncOp"> {
  let summary = "Turns tensors into buffers, updating in place where a tensor dies";
  let description = [{
    Results become arguments. A value that leaves a block is computed straight into the buffer where
    it is wanted, and a loop whose carry cannot stay in one buffer rotates pointers.
  }];
  let dependentDialects = ["TenonDialect"];
}

def PlaceBuffersPass : Pass<"tenon-place-buffers", "mlir::ModuleOp"> {
  let summary = "Gives each buffer an offset in one arena, by lifetime and size";
}
