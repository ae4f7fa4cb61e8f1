#include "Dialect/StableHLO/Inliner.h"
#include "Dialect/StableHLO/Syntax.h"
#include "tenon/Dialect/CHLO.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "tenon/Dialect/CHLO/Dialect.cpp.inc"
#include "tenon/Dialect/CHLO/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "tenon/Dialect/CHLO/Attributes.cpp.inc"

using namespace mlir;

namespace tenon::chlo {

void ChloDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tenon/Dialect/CHLO/Attributes.cpp.inc"
      >();
  addInterfaces<stablehlo::PermissiveInliner>();
  registerBroadcastOps();
  registerElementOps();
  registerStructuredOps();
}

Attribute RaggedDotDimensionNumbersAttr::parse(AsmParser &parser, Type) {
  stablehlo::Shape lhsBatch, rhsBatch, lhsContracting, rhsContracting, ragged, group;
  if (stablehlo::parseStruct(parser, {{"lhs_batching_dimensions", &lhsBatch},
                                      {"rhs_batching_dimensions", &rhsBatch},
                                      {"lhs_contracting_dimensions", &lhsContracting},
                                      {"rhs_contracting_dimensions", &rhsContracting},
                                      {"lhs_ragged_dimensions", &ragged},
                                      {"rhs_group_dimensions", &group}}))
    return {};
  return get(parser.getContext(), lhsBatch, rhsBatch, lhsContracting, rhsContracting, ragged,
             group);
}

void RaggedDotDimensionNumbersAttr::print(AsmPrinter &printer) const {
  stablehlo::FieldPrinter fields(printer << '<');
  fields.unlessEmpty("lhs_batching_dimensions", getLhsBatchingDimensions());
  fields.unlessEmpty("rhs_batching_dimensions", getRhsBatchingDimensions());
  fields.unlessEmpty("lhs_contracting_dimensions", getLhsContractingDimensions());
  fields.unlessEmpty("rhs_contracting_dimensions", getRhsContractingDimensions());
  fields.unlessEmpty("lhs_ragged_dimensions", getLhsRaggedDimensions());
  fields.unlessEmpty("rhs_group_dimensions", getRhsGroupDimensions());
  printer << '>';
}

} // namespace tenon::chlo
