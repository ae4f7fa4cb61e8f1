// What a rule can do with the ops that it has matched. docs/extend/rules.md is the manual.

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// An action that refuses one of its ops fails silenceably, and has changed none of them.
class ActionOp<string mnemonic> : Op<Transform_Dialect, "tenon." # mnemonic, [
    DeclareOpInterfaceMethods<TransformOpInterface>,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let cppNamespace = "::tenon::actions";
}

def ToCompositeOp : ActionOp<"to_composite"> {
  let summary = "Wraps each op, or all as one group, in a composite that decomposes into them";
  let description = [{
    The composite has the attributes `with`, and those of the wrapped ops that `copying` names.
    Consumes `target`, and returns the composites.
  }];
  let arguments = (ins TransformHandleTypeInterface:$target, UnitAttr:$group, StrAttr:$name,
                       OptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>>:$version,
                       OptionalAttr<DictionaryAttr>:$with, OptionalAttr<StrArrayAttr>:$copying);
  let results = (outs TransformHandleTypeInterface:$composites);
  let assemblyFormat = [{
    (`group` $group^)? $target `as` $name
    oilist(`version` $version | `with` $with | `copying` $copying) attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def KeepUnfusedOp : ActionOp<"keep_unfused"> {
  let summary = "Makes each op a kernel of its own, which no optimisation looks into";
  let arguments = (ins TransformHandleTypeInterface:$target);
  let assemblyFormat = "$target attr-dict `:` type($target)";
}

def SetTileSizesOp : ActionOp<"set_tile_sizes"> {
  let summary = "Sets the blocks into which each contraction is cut";
  let description = [{ Tenon chooses the sizes that are left out. }];
  let arguments = (ins TransformHandleTypeInterface:$target, OptionalAttr<I64Attr>:$rows,
                       OptionalAttr<I64Attr>:$columns, OptionalAttr<I64Attr>:$depth);
  let assemblyFormat = [{
    $target oilist(`rows` $rows | `columns` $columns | `depth` $depth) attr-dict `:` type($target)
  }];
  let hasVerifier = 1;
}

def ToLinalgOp : ActionOp<"to_linalg"> {
  let summary = "Replaces each op by upstream's ops, which `transform.structured` can schedule";
  let description = [{
    Consumes `target`. Returns the linalg ops that it made, in program order: the fills, transposes
    and conversions too.
  }];
  let arguments = (ins TransformHandleTypeInterface:$target);
  let results = (outs TransformHandleTypeInterface:$converted);
  let assemblyFormat = "$target attr-dict `:` functional-type(operands, results)";
}
