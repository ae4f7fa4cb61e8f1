// The form in which a loop carries its tensors.
#include "Phases/Simplify/Loops/Counting.h"
#include "Phases/Simplify/Loops/LoopPass.h"
#include "Phases/Simplify/Loops/Planes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_SPLITCARRIESPASS
#include "Phases/Simplify/Loops/Passes.h.inc"

/// A carry that each trip transposes last, and that products or transposes read, is carried as it
/// was before that.
static bool carryUntransposed(WhileOp loop, unsigned carry) {
  OpOperand &next = getTerminator(loop.getBody())->getOpOperand(carry);
  auto last = next.get().getDefiningOp<TransposeOp>();
  auto users = loop.getBody().getArgument(carry).getUsers();
  auto absorbs = llvm::IsaPred<DotGeneralOp, TransposeOp>;
  if (!last || !loop.getCond().getArgument(carry).use_empty() || llvm::none_of(users, absorbs) ||
      !llvm::all_of(users, [&](Operation *user) { return absorbs(user) || isElementOp(user); }))
    return false;
  OpBuilder builder(loop);
  loop->setOperand(carry, TensorBuilder(builder, loop)
                              .transpose(loop->getOperand(carry),
                                         invertPermutationVector(last.getPermutation())));
  next.set(last.getOperand());
  loop.getCond().getArgument(carry).setType(next.get().getType());
  for (Value value : {Value(loop.getBody().getArgument(carry)), Value(loop->getResult(carry))}) {
    builder.setInsertionPointAfterValue(value);
    Operation *restored = builder.clone(*last);
    value.replaceAllUsesWith(restored->getResult(0));
    value.setType(loop->getOperand(carry).getType());
    restored->setOperand(0, value);
  }
  return true;
}

namespace {
struct SplitCarriesPass : LoopPass<impl::SplitCarriesPassBase<SplitCarriesPass>> {
  using LoopPass::LoopPass;

  void runOnOperation() override {
    bool changed = false;
    for (WhileOp loop : getLoops())
      if (std::optional<CountedLoop> counted = CountedLoop::of(loop); counted && counted->trips > 0)
        changed |= counted->foldComparisons();
    if (changed)
      tidy();
    changed = false;
    getOperation().walk([&](WhileOp loop) {
      for (unsigned carry : llvm::seq(loop->getNumResults()))
        changed |= carryUntransposed(loop, carry);
      changed |= splitIntoPlanes(loop, tuning);
    });
    if (changed)
      tidy();
  }
};
} // namespace

std::unique_ptr<Pass> createSplitCarriesPass(const Tuning &tuning) {
  return std::make_unique<SplitCarriesPass>(tuning);
}

} // namespace tenon
