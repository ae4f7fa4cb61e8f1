#include "Core/Rewrites/Pairs.h"
#include "Phases/Fuse/Passes.h"

namespace tenon {
#define GEN_PASS_DEF_TRANSPOSETERMSPASS
#include "Phases/Fuse/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

namespace {
struct TransposeTerms : tenon::impl::TransposeTermsPassBase<TransposeTerms> {
  explicit TransposeTerms(const Tuning &tuning) : tuning(tuning) {}

  void runOnOperation() override {
    getOperation().walk([&](ReduceOp op) { transposePairs(op, tuning); });
  }

  Tuning tuning;
};
} // namespace

std::unique_ptr<Pass> tenon::createTransposeTermsPass(const Tuning &tuning) {
  return std::make_unique<TransposeTerms>(tuning);
}
