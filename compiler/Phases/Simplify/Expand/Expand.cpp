#include "Phases/Simplify/Expand/Patterns.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_EXPANDPASS
#include "Phases/Simplify/Passes.h.inc"

namespace {
struct ExpandPass : impl::ExpandPassBase<ExpandPass> {
  explicit ExpandPass(const Tuning &tuning) : tuning(tuning) {}

  void runOnOperation() override {
    auto apply = [&](auto populate, const auto &...arguments) {
      RewritePatternSet patterns(&getContext());
      populate(patterns, arguments...);
      walkAndApplyPatterns(getOperation(), std::move(patterns));
    };
    apply(populateRareOpPatterns, tuning);
    apply(populateImplicitOperandPatterns);
    apply(populateVariadicPatterns);
    apply(populatePartialSortPatterns);
  }

  Tuning tuning;
};
} // namespace

std::unique_ptr<Pass> createExpandPass(const Tuning &tuning) {
  return std::make_unique<ExpandPass>(tuning);
}

} // namespace tenon
