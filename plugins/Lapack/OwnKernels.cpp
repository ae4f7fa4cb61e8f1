// The calls that Tenon's own kernels serve faster than LAPACK would.

#include "Dense/Kernels.h"
#include "Lapack/Targets.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::lapack;
using stablehlo::CustomCallOp;

/// JAX guards even a result that it drops with a few ops, which are still there.
static bool isNeeded(Value value, int depth = 3) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    return depth == 0 || !wouldOpBeTriviallyDead(user) ||
           llvm::any_of(user->getResults(), [&](Value next) { return isNeeded(next, depth - 1); });
  });
}

/// Our reductions to bands read the whole matrix at each step. LAPACK's are blocked, and win once
/// no cache holds it.
static bool isWithinCaches(const dense::Problem &problem) {
  constexpr int64_t kMostBytes = 8 << 20, kMostToIterate = 512;
  // The QR iteration takes its rotations one at a time.
  if (!problem.divides() && problem.getShorter() > kMostToIterate)
    return false;
  return problem.getShorter() * problem.getShorter() * problem.elementBytes <= kMostBytes;
}

namespace {
struct Plan {
  dense::Problem problem;
  /// The results of the op that the kernel gives, in the kernel's order.
  SmallVector<Value> results;
};
} // namespace

static std::optional<Plan> makePlan(const Call &call, CustomCallOp op) {
  ResultRange all = op.getResults();
  Type matrix = op.getOperand(call.operands.size() - 1).getType();
  Plan plan;
  switch (call.routine) {
  case Routine::Gtsv:
    return Plan{dense::describe(dense::Routine::Tridiagonal, matrix), {all[3], all[4]}};
  case Routine::Syevd:
    plan = {
        dense::describe(dense::Routine::Eigh, matrix, call.options.uplo == 'L' ? dense::kLower : 0),
        {all[1], all[2]}};
    if (call.options.mode == 'V' && isNeeded(all[0])) {
      plan.problem.flags |= dense::kVectors;
      plan.results.push_back(all[0]);
    }
    return plan;
  case Routine::Gesdd:
  case Routine::Gesvd:
    plan = {dense::describe(dense::Routine::Svd, matrix,
                            call.routine == Routine::Gesvd ? dense::kByIteration : 0),
            {all[1], all[4]}};
    if (call.options.mode != 'N') {
      plan.problem.flags |= dense::kVectors | (call.options.mode == 'A' ? dense::kFullVectors : 0);
      plan.results.append({all[2], all[3]});
    }
    return plan;
  default:
    return std::nullopt;
  }
}

std::optional<LogicalResult> lapack::lowerToOwnKernel(InstructionSet instructions, const Call &call,
                                                      CustomCallOp op, PatternRewriter &rewriter) {
  std::optional<Plan> plan = makePlan(call, op);
  if (!plan)
    return std::nullopt;
  ValueRange operands = op.getInputs().take_front(call.operands.size());
  SmallVector<Type> types(ValueRange(plan->results).getTypes());
  if (!dense::canCall(plan->problem, operands, types) ||
      (plan->problem.isSpectral() && !isWithinCaches(plan->problem)) || op.getHasSideEffect())
    return std::nullopt;

  // An operand stands in for a result that only dead ops read.
  auto hasStandIn = [&](OpResult result) {
    size_t position = result.getResultNumber();
    return position < operands.size() && result.getType() == operands[position].getType() &&
           !isNeeded(result);
  };
  auto others = llvm::filter_to_vector(op.getResults(), [&](Value result) {
    return !result.use_empty() && !llvm::is_contained(plan->results, result);
  });
  if (!llvm::all_of(others, hasStandIn))
    return std::nullopt;

  auto values = dense::createCall(instructions, plan->problem, op, operands, types, rewriter);
  if (failed(values))
    return failure();
  rewriter.replaceAllUsesWith(plan->results, *values);
  for (OpResult result : others)
    rewriter.replaceAllUsesWith(result, operands[result.getResultNumber()]);
  rewriter.eraseOp(op);
  return success();
}
