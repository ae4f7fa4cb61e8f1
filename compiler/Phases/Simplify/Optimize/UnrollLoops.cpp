#include "Core/Ops/Builder.h"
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

/// The trips of `for (i = constant; i < constant; i += constant)`, if they are few.
static std::optional<int64_t> countTrips(WhileOp loop) {
  auto compare = getTerminator(loop.getCond())->getOperand(0).getDefiningOp<CompareOp>();
  if (!compare || compare.getComparisonDirection() != ComparisonDirection::LT)
    return std::nullopt;
  auto counter = dyn_cast<BlockArgument>(compare.getLhs());
  if (!counter || counter.getParentRegion() != &loop.getCond())
    return std::nullopt;
  unsigned index = counter.getArgNumber();
  auto add = getTerminator(loop.getBody())->getOperand(index).getDefiningOp<AddOp>();
  if (!add || add.getLhs() != loop.getBody().getArgument(index))
    return std::nullopt;
  std::optional<APInt> start = getSplatInteger(loop->getOperand(index));
  std::optional<APInt> limit = getSplatInteger(compare.getRhs());
  std::optional<APInt> step = getSplatInteger(add.getRhs());
  if (!start || !limit || !step)
    return std::nullopt;

  // Without sign bits, signed and unsigned counters run alike.
  APInt value = *start;
  for (int64_t trips = 0; trips <= kMaxTrips && (value | *limit).isNonNegative();
       ++trips, value += *step)
    if (value.uge(*limit))
      return trips;
  return std::nullopt;
}

/// Whether `op` adds no pass over memory to a chain of element ops.
static bool fusesFreely(Operation &op) {
  if (isElementOp(&op) ||
      isa<stablehlo::ConstantOp, IotaOp, BroadcastInDimOp, stablehlo::ReshapeOp>(op))
    return true;
  return isa<SliceOp>(op) && isSmall(op.getOperand(0));
}

static void unroll(RewriterBase &rewriter, WhileOp loop) {
  std::optional<int64_t> trips = countTrips(loop);
  Block &body = loop.getBody().front();
  if (!trips || !llvm::all_of(loop.getCond().front().without_terminator(), fusesFreely))
    return;
  if (*trips > 1 && (*trips * body.getOperations().size() > kMaxUnrolledOps ||
                     !llvm::all_of(body.without_terminator(), fusesFreely)))
    return;

  rewriter.setInsertionPoint(loop);
  SmallVector<Value> carries(loop->getOperands());
  for (int64_t trip = 0; trip < *trips; ++trip) {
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
