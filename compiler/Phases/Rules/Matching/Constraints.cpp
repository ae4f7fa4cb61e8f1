#include "Phases/Rules/Matching/Constraints.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

using namespace mlir;
using namespace tenon::matching;

#include "Phases/Rules/Matching/Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "Phases/Rules/Matching/Constraints.cpp.inc"

void TenonIrdlDialect::initialize() { addOperations<TensorOp, ListOp, IntegerOp, AbsentOp>(); }

LogicalResult IntegerOp::verify() {
  IntegerAttr least = getAtLeastAttr(), most = getAtMostAttr();
  if (least && most && least.getInt() > most.getInt())
    return emitOpError("accepts nothing: no integer is at least ")
           << least.getInt() << " and at most " << most.getInt();
  return success();
}
