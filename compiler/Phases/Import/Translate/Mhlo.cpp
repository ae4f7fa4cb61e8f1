#include "Phases/Import/Translate/Mhlo.h"

#include "mlir/IR/DialectImplementation.h"

#include "Phases/Import/Translate/MhloDialect.cpp.inc"

#define GET_OP_CLASSES
#include "Phases/Import/Translate/Mhlo.cpp.inc"

using namespace mlir;

void tenon::mhlo::MhloDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Phases/Import/Translate/Mhlo.cpp.inc"
      >();
}

/// Its attributes are as unknown as those of any other dialect.
Attribute tenon::mhlo::MhloDialect::parseAttribute(DialectAsmParser &parser, Type) const {
  return OpaqueAttr::get(StringAttr::get(getContext(), getNamespace()), parser.getFullSymbolSpec(),
                         NoneType::get(getContext()));
}
