#include "Dialect/StableHLO/Checker.h"
#include "tenon/Dialect/CHLO.h"

#define GET_OP_CLASSES
#include "tenon/Dialect/CHLO/Element.cpp.inc"

void tenon::chlo::ChloDialect::registerElementOps() {
  addOperations<
#define GET_OP_LIST
#include "tenon/Dialect/CHLO/Element.cpp.inc"
      >();
}
