// What IRDL's own constraints cannot say. docs/extend/rules.md is the manual.

include "mlir/Dialect/IRDL/IR/IRDLTypes.td"
include "mlir/IR/OpBase.td"

def TenonIrdl_Dialect : Dialect {
  let name = "tenon_irdl";
  let summary = "Constraints for transform.tenon.collect_matching";
  let cppNamespace = "::tenon::matching";
  let dependentDialects = ["::mlir::irdl::IRDLDialect"];
}

// Each result is a variable of its own, so equal ops must never merge: they declare no effects.
class TenonIrdl_Op<string mnemonic, list<Trait> traits = []>
    : Op<TenonIrdl_Dialect, mnemonic, traits> {
  let results = (outs IRDL_AttributeType:$output);
}

def TenonIrdl_TensorOp : TenonIrdl_Op<"tensor", [AttrSizedOperandSegments]> {
  let summary = "Accepts a ranked tensor type";
  let description = [{
    `element` is matched against the element type, `shape` against the list of extents, `rank`
    against their number and `size` against their product.
  }];
  let arguments = (ins Optional<IRDL_AttributeType>:$element, Optional<IRDL_AttributeType>:$shape,
                       Optional<IRDL_AttributeType>:$rank, Optional<IRDL_AttributeType>:$size);
  let assemblyFormat = [{
    oilist(`element` $element | `shape` $shape | `rank` $rank | `size` $size) attr-dict
  }];
}

def TenonIrdl_ListOp : TenonIrdl_Op<"list"> {
  let summary = "Accepts a shape or an array that has one member for each constraint";
  let arguments = (ins Variadic<IRDL_AttributeType>:$members);
  let assemblyFormat = "`(` $members `)` attr-dict";
}

def TenonIrdl_IntegerOp : TenonIrdl_Op<"integer"> {
  let summary = "Accepts a known extent or an integer, within inclusive bounds";
  let arguments = (ins OptionalAttr<I64Attr>:$at_least, OptionalAttr<I64Attr>:$at_most);
  let assemblyFormat = "oilist(`at_least` $at_least | `at_most` $at_most) attr-dict";
  let hasVerifier = 1;
}

def TenonIrdl_AbsentOp : TenonIrdl_Op<"absent"> {
  let summary = "Accepts only the lack of an attribute, which `irdl.attributes` otherwise requires";
  let assemblyFormat = "attr-dict";
}
