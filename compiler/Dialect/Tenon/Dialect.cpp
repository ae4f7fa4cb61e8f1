#include "Dialect/Tenon/Tenon.h"

#include "Dialect/Tenon/KernelTable.h"

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/FoldInterfaces.h"

#include "Dialect/Tenon/Dialect.cpp.inc"
#include "Dialect/Tenon/Enums.cpp.inc"

#define GET_OP_CLASSES
#include "Dialect/Tenon/Ops.cpp.inc"

namespace {
/// Keeps a stage's constants from being hoisted into its kernel, which may hold only stages.
struct Folding : mlir::DialectFoldInterface {
  using DialectFoldInterface::DialectFoldInterface;

  bool shouldMaterializeInto(mlir::Region *region) const final {
    return mlir::isa<tenon::StageOp>(region->getParentOp());
  }
};
} // namespace

void tenon::TenonDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Dialect/Tenon/Ops.cpp.inc"
      >();
  addInterfaces<Folding, KernelTable>();
}
