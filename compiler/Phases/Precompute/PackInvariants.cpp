#include "Core/Index/ProductShape.h"
#include "Phases/Precompute/Panels.h"
#include "Phases/Precompute/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_PACKINVARIANTSPASS
#include "Phases/Precompute/Passes.h.inc"

/// The outermost loop around `op` in which `value` stays the same, or null.
static Operation *findLoop(Operation *op, Value value) {
  Operation *outermost = nullptr;
  while ((op = op->getParentOfType<stablehlo::WhileOp>()) && isDefinedOutside(value, op))
    outermost = op;
  return outermost;
}

namespace {
struct PackInvariantsPass : impl::PackInvariantsPassBase<PackInvariantsPass> {
  PackInvariantsPass(const Tuning &tuning, WeightLayout layout)
      : memory(tuning.memory), layout(layout) {}

  /// Tiles read only their own type in place, and few rows read any layout.
  std::optional<Panels> findPanels(stablehlo::DotGeneralOp dot) const {
    IndexContext context;
    Type element = getElementType(dot.getRhs());
    std::optional<ProductShape> shape = getProductShape(dot, context);
    if (!shape || estimate(shape->rows) <= memory.usesPerCopy || !isStatic(dot.getRhs()) ||
        !(element.isF32() || element.isF64()) || getElementType(dot.getResult()) != element)
      return std::nullopt;
    std::optional<Panels> panels = Panels::find(dot->getOpOperand(1), layout);
    return panels && panels->getSource() == dot.getRhs() ? panels : std::nullopt;
  }

  void runOnOperation() override {
    struct Packing {
      Panels panels;
      Operation *loop;
      Value packed;
    };
    SmallVector<Packing> packings;
    // The copies are extra memory, and gain little once they are out of the cache.
    double room = memory.farCacheBytes;
    OpBuilder builder(&getContext());
    getOperation().walk([&](stablehlo::DotGeneralOp dot) {
      Operation *loop = findLoop(dot, dot.getRhs());
      std::optional<Panels> panels = loop ? findPanels(dot) : std::nullopt;
      if (!panels)
        return;
      auto *same = llvm::find_if(packings, [&](const Packing &other) {
        return other.panels == *panels && other.loop == loop;
      });
      if (same == packings.end()) {
        if (panels->countBytes() > room)
          return;
        room -= panels->countBytes();
        TensorBuilder before(builder, loop);
        same = &packings.emplace_back(*panels, loop, panels->pack(before));
      }
      panels->supply(dot->getOpOperand(1), same->packed);
    });
  }

  Tuning::Memory memory;
  WeightLayout layout;
};
} // namespace

std::unique_ptr<Pass> createPackInvariantsPass(const Tuning &tuning, WeightLayout layout) {
  return std::make_unique<PackInvariantsPass>(tuning, layout);
}

} // namespace tenon
