#include "Core/Index/KernelKind.h"
#include "Core/Ops/LoopMarks.h"
#include "Core/Ops/Steering.h"
#include "Phases/Fuse/Outlining.h"
#include "Phases/Fuse/Passes.h"

namespace tenon {
#define GEN_PASS_DEF_OBEYMARKSPASS
#include "Phases/Fuse/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

/// A program's own text can hold marks too, so those that a rule would refuse are refused here.
static LogicalResult checkMarks(Operation *op) {
  Attribute sizes = op->getDiscardableAttr(kTileSizesAttrName);
  if (sizes && failed(TileSizes::verify(sizes, [&] { return op->emitOpError(); })))
    return failure();
  if (op->getDiscardableAttr(kUnfusedAttrName) &&
      (!getKernelKind(op) || isa<stablehlo::ConstantOp>(op) || getKernelKind(op->getParentOp())))
    return emitError(op->getLoc()) << "'" << op->getName() << "' cannot be kept unfused: it is no "
                                   << "kernel by itself, or is part of another op's region";
  return success();
}

namespace {
struct ObeyMarks : tenon::impl::ObeyMarksPassBase<ObeyMarks> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      SmallVector<Operation *> unfused;
      WalkResult result = function.walk([&](Operation *op) -> WalkResult {
        // Only the passes that have proved these may leave them.
        op->removeDiscardableAttr(kIndependentAttrName);
        op->removeDiscardableAttr(kOverwritesAttrName);
        if (op->getDiscardableAttr(kUnfusedAttrName))
          unfused.push_back(op);
        return checkMarks(op);
      });
      if (result.wasInterrupted())
        return signalPassFailure();
      // An initial value or a padding would otherwise need a kernel to store it.
      Storage storage;
      function.walk([&](stablehlo::ConstantOp constant) {
        if (constant.getType().getRank() == 0)
          storage.inlined.insert(constant);
      });
      Outliner outliner(function, storage);
      for (Operation *op : unfused)
        outliner.outlineAlone(op);
    }
  }
};
} // namespace
