#include "Phases/Plan/Uses.h"

#include "Dialect/Tenon/Tenon.h"

using namespace mlir;

Value tenon::getRoot(Value tensor) {
  while (auto reshape = tensor.getDefiningOp<ReshapeOp>())
    tensor = reshape.getInput();
  return tensor;
}

void tenon::forEachOuterUse(Operation *op, function_ref<void(OpOperand &)> visit) {
  op->walk([&](Operation *user) {
    for (OpOperand &use : user->getOpOperands())
      if (user == op || !op->isAncestor(use.get().getParentBlock()->getParentOp()))
        visit(use);
  });
}

SmallVector<Value> tenon::getUsedRoots(Operation *op) {
  SmallVector<Value> roots;
  if (!isa<ReshapeOp>(op))
    forEachOuterUse(op, [&](OpOperand &use) {
      if (isTensor(use.get()))
        roots.push_back(getRoot(use.get()));
    });
  return roots;
}
