#include "Driver/Cache/Arrays.h"

#include "Core/Ops/ConstantBytes.h"

using namespace mlir;

static constexpr size_t kArrayBytes = 1024;

static WalkResult findArray(ElementsAttr value) {
  return tenon::getRawBytes(value).size() < kArrayBytes ? WalkResult::advance()
                                                        : WalkResult::interrupt();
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
