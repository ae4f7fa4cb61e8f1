#ifndef TENON_KERNEL_OPS
#define TENON_KERNEL_OPS

include "Dialect/Tenon/Base.td"

def Tenon_KernelKind : I32Enum<"KernelKind", "what decides a kernel's loops", [
    I32EnumCase<"Loop", 0, "loop">,
    I32EnumCase<"Reduce", 1, "reduce">,
    I32EnumCase<"Row", 2, "row">,
    I32EnumCase<"Contraction", 3, "contraction">,
    I32EnumCase<"Scatter", 4, "scatter">,
    I32EnumCase<"Scan", 5, "scan">,
    I32EnumCase<"Sort", 6, "sort">,
    I32EnumCase<"Foreign", 7, "foreign">,
    I32EnumCase<"Fourier", 8, "fourier">]> {
  let cppNamespace = "::tenon";
}

def Tenon_KernelOp : Tenon_Op<"kernel", [IsolatedFromAbove, Symbol, SingleBlock]> {
  let summary = "Array operations that run as one piece of code";
  let description = [{
    The body is StableHLO. Its arguments and what it yields live in dense row-major buffers; every
    other value is computed where it is needed. `tenon.launch` runs it.

    A kernel of kind `foreign` holds ops of upstream dialects instead, as a handler wrote them.

    A kernel of kind `row` holds only `tenon.stage` ops, whose leading dimensions multiply to
    `rows`. They run one after another on a few rows at a time.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, EnumProp<Tenon_KernelKind>:$kind,
                       OptionalAttr<AffineMapAttr>:$rows);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name $kind (`rows` $rows^)? attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def Tenon_StageOp : Tenon_Op<"stage", [HasParent<"KernelOp">, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "One pass of a row kernel over its rows";
  let arguments = (ins EnumProp<Tenon_KernelKind>:$kind);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$kind attr-dict-with-keyword $region `:` type($results)";
  let hasRegionVerifier = 1;
}

def Tenon_YieldOp : Tenon_Op<"yield", [Pure, Terminator]> {
  let summary = "Ends the region of a kernel, stage or parallel loop";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Tenon_LaunchOp : Tenon_Op<"launch", [Pure, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel on tensors";
  let description = [{
    Each of the first `updates` results is the operand at the same position with some elements
    changed. The kernel writes only those elements, so result and operand share a buffer, which no
    other operand may overlap. Every other result is written whole to a buffer of its own.

    The kernel's function takes a pointer for each operand, then one for each of the other results.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyRankedTensor>:$inputs,
                       DefaultValuedProp<I64Prop, "0">:$updates);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel `(` $inputs `)` (`updates` $updates^)? attr-dict `:` functional-type($inputs, $results)
  }];
}

def Tenon_ScanOp : Tenon_Op<"scan", [Pure, SingleBlock, AllTypesMatch<["input", "result"]>]> {
  let summary = "Inclusive cumulative reduction along one dimension";
  let description = [{
    The body is a reducer as in `stablehlo.reduce`, taking the running value and then the next
    element. With `reverse`, the scan starts at the far end.
  }];
  let arguments = (ins AnyRankedTensor:$input, I64Prop:$dimension, UnitProp:$reverse);
  let results = (outs AnyRankedTensor:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $input `along` $dimension (`reverse` $reverse^)? attr-dict-with-keyword $region `:` type($input)
  }];
  let hasVerifier = 1;
}

def Tenon_DftOp : Tenon_Op<"dft", [Pure]> {
  let summary = "A Fourier transform along one dimension, short enough to run in the cache";
  let description = [{
    An `inverse` transform divides by the length. The input of a forward transform and the result
    of an inverse one may be real; the other side then has the first `length / 2 + 1` frequencies.
    An inverse transform ignores the imaginary parts that real data cannot have.

    The dimensions from `dimension` on are static. A target's `Tuning` bounds the length and its
    prime factors.
  }];
  let arguments = (ins AnyRankedTensor:$input, I64Prop:$dimension, UnitProp:$inverse);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $input `along` $dimension (`inverse` $inverse^)? attr-dict `:` type($input) `to` type($result)
  }];
  let extraClassDeclaration = [{
    /// The side that is not the spectrum.
    ::mlir::RankedTensorType getSignalType() {
      return (getInverse() ? getResult() : getInput()).getType();
    }
    int64_t getLength() { return getSignalType().getDimSize(getDimension()); }
    bool isReal() { return ::mlir::isa<::mlir::FloatType>(getSignalType().getElementType()); }
  }];
  let hasVerifier = 1;
}

#endif // TENON_KERNEL_OPS
