#include "Dialect/Tenon/Tenon.h"

#include "Native/KernelTable.h"

#include "mlir/IR/Builders.h"

#include "Dialect/Tenon/Dialect.cpp.inc"
#include "Dialect/Tenon/Enums.cpp.inc"

#define GET_OP_CLASSES
#include "Dialect/Tenon/Ops.cpp.inc"

void tenon::TenonDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Dialect/Tenon/Ops.cpp.inc"
      >();
  addInterfaces<KernelTable>();
}
