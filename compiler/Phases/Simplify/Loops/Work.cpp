#include "Phases/Simplify/Loops/Work.h"

#include "Core/Index/IndexMaps.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Tenon.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

bool isAllStatic(Operation *op) {
  auto isFull = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() && tensor.getNumElements() > 0;
  };
  return llvm::all_of(op->getOperandTypes(), isFull) && llvm::all_of(op->getResultTypes(), isFull);
}

double countElements(Value tensor) { return estimate(IndexContext().sizeOf(tensor)); }

double countBytes(Value tensor) {
  return countElements(tensor) * getElementBytes(getElementType(tensor));
}

double countWork(Operation *op) {
  if (op->getNumResults() == 0 || isControlFlow(op) || !isAllStatic(op))
    return 0;
  double elements = countElements(op->getResult(0)), perTerm = 1;
  // A division by a constant is a multiplication and some shifts.
  constexpr double kByConstant = 4;
  if (isa<DivOp, RemOp>(op) && getSplatInteger(op->getOperand(1)))
    return elements * kByConstant;
  if (isElementOp(op))
    return elements * getElementOpCost(op);
  for (Region &region : op->getRegions())
    perTerm = region.front().getOperations().size();
  IndexContext context;
  if (accumulates(op))
    return elements * estimate(product(getTermShape(op, context))) * perTerm;
  if (isa<DynamicUpdateSliceOp, ScatterOp>(op))
    return countElements(op->getOperand(isa<ScatterOp>(op) ? op->getNumOperands() - 1 : 1)) *
           perTerm;
  if (isa<SortOp, DftOp>(op))
    return elements * perTerm * std::log2(elements + 1);
  return isa<ScanOp, GatherOp>(op) ? elements * perTerm : 0;
}

} // namespace tenon
