#ifndef TENON_RUNTIME_OPS
#define TENON_RUNTIME_OPS

include "Dialect/Tenon/Base.td"

def Tenon_ExtentOp : Tenon_Op<"extent", [Pure]> {
  let summary = "The value of an expression in the call's extent symbols";
  let arguments = (ins AffineMapAttr:$expression);
  let results = (outs I64:$result);
  let assemblyFormat = "$expression attr-dict";
}

def Tenon_CheckOp : Tenon_Op<"check", [MemoryEffects<[MemWrite]>]> {
  let summary = "Ends the call with an error unless a condition holds";
  let description = [{`{0}`, `{1}` and so on in the message stand for the values.}];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<I64>:$values);
  let assemblyFormat = "$condition `,` $message (`(` $values^ `)`)? attr-dict";
}

def Tenon_ParallelOp : Tenon_Op<"parallel", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Runs independent tasks on the call's threads";
  let description = [{
    The body runs once for each task number below `count`, its i64 argument, and may use values
    from above. All tasks have ended when the op ends. Parallel ops do not nest.
  }];
  let arguments = (ins I64:$count);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$count attr-dict-with-keyword $region";
}

def Tenon_ScratchOp : Tenon_Op<"scratch", [MemoryEffects<[MemAlloc]>]> {
  let summary = "Uninitialised, 64-byte aligned memory for a kernel's own use";
  let description = [{
    `bytes` is an expression in the call's extent symbols. Inside `tenon.parallel` the memory
    belongs to the running task; outside, it lasts until the kernel returns and all tasks see it.
    It is part of the planned workspace: nothing is allocated at run time.
  }];
  let arguments = (ins AffineMapAttr:$bytes);
  let results = (outs LLVM_PointerInAddressSpace<0>:$result);
  let assemblyFormat = "$bytes attr-dict";
}

#endif // TENON_RUNTIME_OPS
