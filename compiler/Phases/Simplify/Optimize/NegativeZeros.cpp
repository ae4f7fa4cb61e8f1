#include "Phases/Simplify/Optimize/NegativeZeros.h"

#include "Core/Index/IndexMaps.h"
#include "Core/Ops/Queries.h"
#include "Core/Ops/Reducers.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static bool isZero(Attribute element) {
  if (auto parts = dyn_cast_if_present<ArrayAttr>(element))
    return llvm::all_of(parts, isZero);
  if (auto real = dyn_cast_if_present<FloatAttr>(element))
    return real.getValue().isPosZero();
  auto integer = dyn_cast_if_present<IntegerAttr>(element);
  return integer && integer.getValue().isZero();
}

bool isAllZeros(Value tensor) { return isZero(getSplat(tensor)); }

NegativeZeros::NegativeZeros(Operation *root, const DenseSet<Value> &checked) {
  // A carry counts as free of them until its start or a trip shows otherwise.
  for (size_t known = -1; std::exchange(known, holders.size()) != holders.size();)
    root->walk<WalkOrder::PreOrder>([&](Operation *op) {
      auto loop = dyn_cast<WhileOp>(op);
      for (Value result : op->getResults())
        add(result, !loop && mayReturn(op));
      for (Region &region : op->getRegions())
        for (Value argument : region.getArguments())
          add(argument, !loop || &region != &loop.getBody());
      if (!loop)
        return;
      for (auto [start, carry, next, result] :
           llvm::zip_equal(loop->getOperands(), loop.getBody().getArguments(),
                           getTerminator(loop.getBody())->getOperands(), loop->getResults())) {
        add(carry, mayBeIn(next) || (mayBeIn(start) && !checked.contains(carry)));
        add(result, mayBeIn(next) || mayBeIn(start));
      }
    });
}

void NegativeZeros::add(Value tensor, bool mayHold) {
  if (mayHold && !isa<IntegerType>(getElementTypeOrSelf(tensor)))
    holders.insert(tensor);
}

bool NegativeZeros::mayReturn(Operation *op) const {
  auto mayHold = [&](Value operand) { return mayBeIn(operand); };
  // A sum is -0 only if all its terms are.
  if (isa<AddOp>(op))
    return llvm::all_of(op->getOperands(), mayHold);
  if (auto scatter = dyn_cast<ScatterOp>(op); scatter && op->getNumResults() == 1) {
    Region &body = scatter.getUpdateComputation();
    if (isa_and_present<AddOp>(Reducer(body).getCombiner()))
      return mayHold(op->getOperand(0));
    return getTerminator(body)->getOperand(0) != body.getArgument(1) ||
           llvm::any_of(op->getOperands(), mayHold);
  }
  if (movesData(op) || isa<SelectOp, DynamicUpdateSliceOp>(op))
    return llvm::any_of(op->getOperands(), mayHold);
  return !isa<stablehlo::ConstantOp>(op) || !isAllZeros(op->getResult(0));
}

} // namespace tenon
