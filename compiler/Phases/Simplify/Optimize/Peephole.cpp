#include "Core/Canonical/Canonicalization.h"
#include "Phases/Simplify/Expand/PartialSort.h"
#include "Phases/Simplify/Optimize/Argmax.h"
#include "Phases/Simplify/Optimize/Contractions.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_PEEPHOLEPASS
#include "Phases/Simplify/Passes.h.inc"

namespace {
struct PeepholePass : impl::PeepholePassBase<PeepholePass> {
  explicit PeepholePass(const Tuning &tuning) : tuning(tuning) {}

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateCanonicalPatterns(patterns);
    populateContractionPatterns(patterns, tuning);
    populateArgmaxPatterns(patterns, tuning);
    populateSortNarrowingPatterns(patterns);

    // The worklist revisits the users of what changed; a second sweep finds the patterns that
    // look further than one op. Stopping there loses at most an optimisation.
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal(true).setMaxIterations(2).setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    (void)applyPatternsGreedily(getOperation(), std::move(patterns), config);
  }

  Tuning tuning;
};
} // namespace

std::unique_ptr<Pass> createPeepholePass(const Tuning &tuning) {
  return std::make_unique<PeepholePass>(tuning);
}

} // namespace tenon
