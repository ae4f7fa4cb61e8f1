#include "Core/Index/IndexMaps.h"
#include "Core/Ops/Reducers.h"
#include "Core/Rewrites/WidenSums.h"
#include "Phases/Simplify/Passes.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_WIDENSUMSPASS
#include "Phases/Simplify/Passes.h.inc"

/// Whether the emitter can widen `op`, and converting the whole tensor would cost more than that.
static bool isSparse(ScatterOp op, const Tuning &tuning) {
  IndexContext context;
  return Reducer(op.getUpdateComputation()).getCombiner() &&
         estimate(context.sizeOf(op.getResult(0))) >
             tuning.memory.elementsPerUpdate * estimate(context.sizeOf(op.getUpdates().front()));
}

namespace {
struct WidenSumsPass : impl::WidenSumsPassBase<WidenSumsPass> {
  WidenSumsPass(const Tuning &tuning, WidenSumsPassOptions options)
      : Base(options), tuning(tuning) {}

  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      if (auto scatter = dyn_cast<ScatterOp>(op);
          !scatter || sparseScatters || !isSparse(scatter, tuning))
        widenSums(op);
    });
  }

  Tuning tuning;
};
} // namespace

std::unique_ptr<Pass> createWidenSumsPass(const Tuning &tuning, WidenSumsPassOptions options) {
  return std::make_unique<WidenSumsPass>(tuning, options);
}

} // namespace tenon
