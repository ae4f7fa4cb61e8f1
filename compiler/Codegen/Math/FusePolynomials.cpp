#include "Codegen/Math/Passes.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/TypeUtilities.h"

namespace tenon {
#define GEN_PASS_DEF_FUSEPOLYNOMIALSPASS
#include "Codegen/Math/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon::stablehlo;

/// Shorter chains are also found in formulas that count on each rounding.
static constexpr size_t kMinSteps = 4;

namespace {

/// `sofar * x + coefficient`.
struct Step {
  AddOp sum;
  MulOp product;
  Value sofar, coefficient;
};

std::optional<Step> matchStep(Value value, Value x) {
  auto sum = value.getDefiningOp<AddOp>();
  for (unsigned side = 0; sum && side < 2; ++side) {
    auto product = sum->getOperand(side).getDefiningOp<MulOp>();
    if (product && product->hasOneUse() && product->getBlock() == sum->getBlock() &&
        llvm::is_contained(product->getOperands(), x))
      return Step{sum, product, product->getOperand(product.getLhs() == x),
                  sum->getOperand(1 - side)};
  }
  return std::nullopt;
}

/// Fuses the steps of a polynomial in `x` that end in `last`, and notes the sums that are gone.
bool fuse(AddOp last, Value x, DenseSet<Operation *> &erased) {
  SmallVector<Step> steps;
  for (std::optional<Step> step = matchStep(last, x); step; step = matchStep(step->sofar, x)) {
    steps.push_back(*step);
    // Whatever sees both ends of a step may be working out how it was rounded.
    if (!step->sofar.hasOneUse())
      break;
  }
  if (steps.size() < kMinSteps)
    return false;
  for (Step step : steps) {
    OpBuilder b(step.sum);
    Value fused =
        FmaOp::create(b, step.sum.getLoc(), step.sum.getType(), step.sofar, x, step.coefficient);
    step.sum.replaceAllUsesWith(fused);
    erased.insert(step.sum);
    step.sum.erase();
    step.product.erase();
  }
  return true;
}

struct FusePolynomials : tenon::impl::FusePolynomialsPassBase<FusePolynomials> {
  void runOnOperation() override {
    SmallVector<AddOp> sums;
    getOperation()->walk([&](AddOp sum) {
      Type element = getElementTypeOrSelf(sum.getType());
      if (element.isF32() || element.isF64())
        sums.push_back(sum);
    });
    DenseSet<Operation *> erased;
    for (AddOp sum : llvm::reverse(sums)) {
      if (erased.contains(sum))
        continue;
      SmallVector<Value, 4> factors;
      for (Value term : sum->getOperands())
        if (auto product = term.getDefiningOp<MulOp>())
          llvm::append_range(factors, product->getOperands());
      for (Value x : factors)
        if (fuse(sum, x, erased))
          break;
    }
  }
};

} // namespace
