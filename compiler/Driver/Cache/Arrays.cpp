#include "Driver/Cache/Arrays.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

static constexpr size_t kArrayBytes = 1024;

static WalkResult findArray(ElementsAttr value) {
  size_t bytes = 0;
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value))
    bytes = dense.getRawData().size();
  else if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    bytes = resource.getData().size();
  return bytes < kArrayBytes ? WalkResult::advance() : WalkResult::interrupt();
}

bool tenon::holdsArrays(ModuleOp module) {
  AttrTypeWalker walker;
  walker.addWalk(findArray);
  auto visit = [&](Operation *op) {
    for (StringAttr name : op->getName().getAttributeNames())
      if (Attribute value = op->getAttr(name); value && walker.walk(value).wasInterrupted())
        return WalkResult::interrupt();
    return walker.walk(op->getRawDictionaryAttrs());
  };
  return module.walk(visit).wasInterrupted();
}
