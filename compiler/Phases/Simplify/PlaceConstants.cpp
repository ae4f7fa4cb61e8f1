#include "Core/Ops/Builder.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_PLACECONSTANTSPASS
#include "Phases/Simplify/Passes.h.inc"

/// A broadcast at each use costs no storage, and fuses into its user.
static void broadcastSplat(OpBuilder &builder, stablehlo::ConstantOp op) {
  auto value = dyn_cast<DenseElementsAttr>(op.getValue());
  Value splat = op.getResult();
  if (!value || !value.isSplat() || getRank(splat) == 0 || isEmptyTensor(splat.getType()))
    return;
  Value scalar =
      TensorBuilder(builder, op)
          .constant(value.resizeSplat(RankedTensorType::get({}, value.getElementType())));
  for (OpOperand &use : llvm::make_early_inc_range(splat.getUses()))
    use.set(TensorBuilder(builder, use.getOwner()).broadcast(scalar, getExtents(splat)));
  op.erase();
}

static void cloneCapturedConstants(OpBuilder &builder, Region &region) {
  builder.setInsertionPointToStart(&region.front());
  visitUsedValuesDefinedAbove(region, region, [&](OpOperand *use) {
    if (auto constant = use->get().getDefiningOp<stablehlo::ConstantOp>()) {
      use->set(builder.clone(*constant)->getResult(0));
      if (constant->use_empty())
        constant.erase();
    }
  });
}

namespace {
struct PlaceConstantsPass : impl::PlaceConstantsPassBase<PlaceConstantsPass> {
  void runOnOperation() override {
    OpBuilder builder(&getContext());
    getOperation().walk([&](stablehlo::ConstantOp op) { broadcastSplat(builder, op); });
    getOperation().getBody().walk([&](Operation *op) {
      if (!isControlFlow(op))
        for (Region &region : op->getRegions())
          if (!region.empty())
            cloneCapturedConstants(builder, region);
    });
  }
};
} // namespace

} // namespace tenon
