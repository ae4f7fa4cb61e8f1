#include "Phases/Simplify/Expand/Patterns.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_EXPANDPASS
#include "Phases/Simplify/Passes.h.inc"

namespace {
struct ExpandPass : impl::ExpandPassBase<ExpandPass> {
  void runOnOperation() override {
    for (auto populate : {populateRareOpPatterns, populateImplicitOperandPatterns,
                          populateVariadicPatterns, populatePartialSortPatterns}) {
      RewritePatternSet patterns(&getContext());
      populate(patterns);
      walkAndApplyPatterns(getOperation(), std::move(patterns));
    }
  }
};
} // namespace

} // namespace tenon
