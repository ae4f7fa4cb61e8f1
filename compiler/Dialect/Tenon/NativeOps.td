#ifndef TENON_NATIVE_OPS
#define TENON_NATIVE_OPS

include "Dialect/Tenon/Base.td"

// `kernel` is a position in the context's table (Dialect/Tenon/KernelTable.h), so no model can name code.
// `subject` is what messages call the op, and `config` holds the kernel's attributes.
defvar Tenon_Callee = (ins StrAttr:$subject, I64Attr:$kernel,
                           DefaultValuedOptionalAttr<DictionaryAttr, "{}">:$config);

def Tenon_NativeCallOp : Tenon_Op<"native_call", [AttrSizedOperandSegments,
                                  DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Calls a native kernel on tensors";
  let description = [{
    The kernel takes a buffer for each entry of `input_layouts` and `result_layouts`. A unit entry
    is a token, for which there is no value here, since ops with effects keep their order anyway.
    Any other entry says, for each dimension of the next tensor, which dimension the kernel takes
    it for.

    Result i is computed in the buffer of input `aliases[i]`, unless that is -1. Until run-time
    extents are bound, `shapes` may hold the shape of each result, as the kernel sees it.
  }];
  let arguments = !con(Tenon_Callee, (ins Variadic<AnyRankedTensor>:$inputs,
                                          Variadic<AnyRankedTensor>:$shapes,
                                          ArrayAttr:$input_layouts, ArrayAttr:$result_layouts,
                                          DenseI64ArrayAttr:$aliases, UnitAttr:$has_effects));
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $subject `(` $inputs `)` (`shapes` `(` $shapes^ `:` type($shapes) `)`)? attr-dict `:`
    functional-type($inputs, $results)
  }];
  let extraClassDeclaration = [{
    /// The buffers as the kernel sees them, with `none` for a token. All extents must be known.
    ::mlir::FunctionType getKernelSignature();
  }];
  let hasVerifier = 1;
}

def Tenon_RunNativeOp : Tenon_Op<"run_native",
                                 [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Calls a native kernel on buffers";
  let description = [{
    There is a buffer for each tensor in `signature`. If the kernel fails, no later one runs, loops
    end, and the call returns its error. A buffer that is updated in place is given twice.
  }];
  let arguments = !con(Tenon_Callee, (ins Variadic<LLVM_PointerInAddressSpace<0>>:$buffers,
                                          TypeAttrOf<FunctionType>:$signature));
  let assemblyFormat = "$subject `(` $buffers `)` attr-dict `:` $signature";
}

def Tenon_SiteOp : Tenon_Op<"site"> {
  let summary = "Describes a call of a native kernel, which the code knows by the op's position";
  let arguments = !con(Tenon_Callee, (ins TypeAttrOf<FunctionType>:$signature));
  let assemblyFormat = "$subject attr-dict `:` $signature";
}

#endif // TENON_NATIVE_OPS
