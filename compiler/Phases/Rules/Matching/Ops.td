include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def CollectMatchingOp : Op<Transform_Dialect, "tenon.collect_matching", [
    DeclareOpInterfaceMethods<TransformOpInterface>,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>, NoTerminator, SymbolTable]> {
  let summary = "Finds the ops that satisfy an IRDL description";
  let description = [{
    Walks the ops of `root` and all that they hold, inner ops first. Returns once each op that
    satisfies the `irdl.operation` of its own name in the body, or only the one that `only` names.
    The definitions describe what exists already, and are never registered.
  }];
  let cppNamespace = "::tenon::matching";
  let arguments = (ins TransformHandleTypeInterface:$root, OptionalAttr<SymbolRefAttr>:$only);
  let results = (outs TransformHandleTypeInterface:$matched);
  let regions = (region AnyRegion:$body);
  let assemblyFormat = [{
    ($only^)? `in` $root `:` functional-type(operands, results) attr-dict-with-keyword $body
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}
