// The two ways to apply a registry outside Tenon's own pipeline.
#include "Core/Registry/Driver.h"

using namespace mlir;
using namespace tenon;

using Snapshot = std::shared_ptr<const TargetRegistry>;

namespace {
template <typename Op>
struct OfferPattern : OpRewritePattern<Op> {
  OfferPattern(MLIRContext *context, Snapshot registry)
      : OpRewritePattern<Op>(context), registry(std::move(registry)) {
    // A handler may create an op for another handler, which is this pattern again.
    this->setHasBoundedRewriteRecursion();
  }

  LogicalResult matchAndRewrite(Op op, PatternRewriter &rewriter) const override {
    return success(offer(op, *registry, rewriter).outcome == Outcome::Rewritten);
  }

  Snapshot registry;
};

struct RewritePass : PassWrapper<RewritePass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RewritePass)

  explicit RewritePass(Snapshot registry) : registry(std::move(registry)) {}

  StringRef getArgument() const override {
    return "rewrite-registered-custom-calls-and-composites";
  }

  void getDependentDialects(DialectRegistry &dialects) const override {
    dialects.insert<stablehlo::StablehloDialect>();
    registry->registerDependentDialects(dialects);
  }

  void runOnOperation() override {
    if (failed(offerAllOps(getOperation(), [&](Operation *op, PatternRewriter &rewriter) {
          return offer(op, *registry, rewriter).outcome;
        })))
      signalPassFailure();
  }

  Snapshot registry;
};
} // namespace

std::unique_ptr<Pass>
tenon::createRewriteRegisteredCustomCallsAndCompositesPass(const TargetRegistry &registry) {
  return std::make_unique<RewritePass>(std::make_shared<TargetRegistry>(registry));
}

void tenon::populateTargetRewritePatterns(RewritePatternSet &patterns,
                                          const TargetRegistry &registry) {
  Snapshot snapshot = std::make_shared<TargetRegistry>(registry);
  patterns.add<OfferPattern<stablehlo::CustomCallOp>, OfferPattern<stablehlo::CompositeOp>>(
      patterns.getContext(), snapshot);
}
