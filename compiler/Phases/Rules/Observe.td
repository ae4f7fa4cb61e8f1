include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def VisitOp : Op<Transform_Dialect, "tenon.visit",
    [DeclareOpInterfaceMethods<TransformOpInterface>,
     DeclareOpInterfaceMethods<MemoryEffectsOpInterface>, MatchOpInterface]> {
  let summary = "Marks the start of a trip of `foreach`, or the start or end of an action";
  let description = [{Like `tenon.observe`, it is for Tenon's own use.}];
  let cppNamespace = "::tenon";
  let arguments = (ins Variadic<TransformHandleTypeInterface>:$handles, UnitAttr:$is_end);
}

def ObserveOp : Op<Transform_Dialect, "tenon.observe",
    [DeclareOpInterfaceMethods<TransformOpInterface>,
     DeclareOpInterfaceMethods<MemoryEffectsOpInterface>, MatchOpInterface]> {
  let summary = "Tells Tenon how far a script has come, and what a rule matched";
  let description = [{
    Upstream's interpreter has no hooks, so Tenon puts these between the ops of a script. A rules
    file cannot hold one. With `rule`, its handle is what that matched. Without, it has the operands
    of the next op, so that the interpreter refuses a stale one before Tenon reads it.
  }];
  let cppNamespace = "::tenon";
  let arguments = (ins Variadic<AnyType>:$handles,
                       OptionalAttr<I64Attr>:$rule);
}
