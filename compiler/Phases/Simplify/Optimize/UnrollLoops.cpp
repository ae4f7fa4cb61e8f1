#include "Core/Ops/Builder.h"
#include "Phases/Simplify/Loops/Counting.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_UNROLLLOOPSPASS
#include "Phases/Simplify/Passes.h.inc"

/// Limits on code size.
constexpr int64_t kMaxTrips = 8;
constexpr int64_t kMaxUnrolledOps = 600;

/// Whether `op` adds no pass over memory to a chain of element ops.
static bool fusesFreely(Operation &op) {
  if (isElementOp(&op) ||
      isa<stablehlo::ConstantOp, IotaOp, BroadcastInDimOp, stablehlo::ReshapeOp>(op))
    return true;
  return isa<SliceOp>(op) && isSmall(op.getOperand(0));
}

/// Whether `op` works on so few elements that a constant counter may leave only scalars of it.
static bool isTiny(Operation &op) {
  auto isSmallTensor = [](Value v) { return isa<RankedTensorType>(v.getType()) && isSmall(v); };
  return !isControlFlow(&op) && isMemoryEffectFree(&op) && !isa<NativeCallOp, LaunchOp>(op) &&
         llvm::all_of(op.getOperands(), isSmallTensor) &&
         llvm::all_of(op.getResults(), isSmallTensor);
}

static void unroll(RewriterBase &rewriter, WhileOp loop) {
  std::optional<CountedLoop> counted = CountedLoop::of(loop);
  Block &body = loop.getBody().front();
  if (!counted || counted->trips > kMaxTrips)
    return;
  // Straight code repays its size only where an outer loop repeats it.
  bool isRepeated = loop->getParentOfType<WhileOp>();
  auto isLight = [&](Operation &op) { return fusesFreely(op) || (isRepeated && isTiny(op)); };
  if (counted->trips > 1 && (counted->trips * body.getOperations().size() > kMaxUnrolledOps ||
                             !llvm::all_of(body.without_terminator(), isLight)))
    return;

  rewriter.setInsertionPoint(loop);
  SmallVector<Value> carries(loop->getOperands());
  for (int64_t trip = 0; trip < counted->trips; ++trip) {
    IRMapping values;
    values.map(body.getArguments(), carries);
    for (Operation &op : body.without_terminator())
      rewriter.clone(op, values);
    carries = llvm::map_to_vector(body.getTerminator()->getOperands(),
                                  [&](Value next) { return values.lookupOrDefault(next); });
  }
  rewriter.replaceOp(loop, carries);
}

namespace {
struct UnrollLoopsPass : impl::UnrollLoopsPassBase<UnrollLoopsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](WhileOp loop) { unroll(rewriter, loop); });
  }
};
} // namespace

} // namespace tenon
