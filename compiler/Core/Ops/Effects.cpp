#include "Core/Ops/Effects.h"

#include "tenon/Dialect/StableHLO.h"

using namespace mlir;
using namespace tenon::stablehlo;

func::FuncOp tenon::getCallee(Operation *op) {
  FlatSymbolRefAttr name;
  if (auto composite = dyn_cast<CompositeOp>(op))
    name = composite.getDecompositionAttr();
  else if (auto call = dyn_cast<func::CallOp>(op))
    name = call.getCalleeAttr();
  return name ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, name) : nullptr;
}

bool tenon::hasEffects(Operation *root) {
  llvm::SetVector<Operation *> reached;
  reached.insert(root);
  bool found = false;
  for (size_t i = 0; i < reached.size() && !found; ++i)
    reached[i]->walk([&](Operation *op) {
      auto call = dyn_cast<CustomCallOp>(op);
      if (func::FuncOp callee = getCallee(op))
        reached.insert(callee);
      else if (auto effects = dyn_cast<MemoryEffectOpInterface>(op))
        found |= !effects.hasNoEffect() && !(call && call.getCallTargetName() == "shape_assertion");
    });
  return found;
}
