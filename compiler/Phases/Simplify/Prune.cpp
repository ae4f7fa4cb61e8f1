#include "Core/Ops/Builder.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/BitVector.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_PRUNEPASS
#include "Phases/Simplify/Passes.h.inc"

static bool haveSameValue(Value a, Value b) {
  if (a.getType() != b.getType())
    return false;
  if (a == b)
    return true;
  Attribute splat = getSplat(a);
  return splat && isStatic(a) && splat == getSplat(b);
}

/// Makes everything read a carry that never changes from outside the loop, which leaves it dead.
static void bypassInvariantCarries(WhileOp loop) {
  Operation *yield = getTerminator(loop.getBody());
  for (auto [index, init] : llvm::enumerate(loop->getOperands())) {
    Value carry = loop.getBody().getArgument(index), next = yield->getOperand(index);
    if (carry.getType() != init.getType() || (next != carry && !haveSameValue(next, init)))
      continue;
    carry.replaceAllUsesWith(init);
    loop.getCond().getArgument(index).replaceAllUsesWith(init);
    loop->getResult(index).replaceAllUsesWith(init);
  }
}

static void simplifyBranches(RewriterBase &rewriter, Operation *op) {
  if (std::optional<APInt> selector = getSplatInteger(op->getOperand(0))) {
    // An index out of range selects the last case.
    uint64_t taken =
        isa<IfOp>(op) ? selector->isZero() : selector->getLimitedValue(op->getNumRegions() - 1);
    Region &region = op->getRegion(taken);
    if (getTerminator(region)->getOperandTypes() == op->getResultTypes())
      return replaceByRegion(rewriter, op, region);
  }
  for (OpResult result : op->getResults()) {
    auto getYielded = [&](Region &region) {
      return getTerminator(region)->getOperand(result.getResultNumber());
    };
    Value first = getYielded(op->getRegion(0));
    if (first.getType() == result.getType() && isDefinedOutside(first, op) &&
        llvm::all_equal(llvm::map_range(op->getRegions(), getYielded)))
      result.replaceAllUsesWith(first);
  }
}

namespace {

/// What the function's results and effects depend on. Values are dead until shown live, so a
/// carry that only feeds itself is dead.
class Liveness {
public:
  explicit Liveness(func::FuncOp function);
  bool isLive(Operation *op) const { return liveOps.contains(op); }
  bool isLive(Value value) const { return liveValues.contains(value); }

private:
  void mark(ValueRange values);
  void mark(Operation *op);
  void propagate(Value value);

  DenseSet<Operation *> liveOps;
  DenseSet<Value> liveValues;
  SmallVector<Value> pending;
};

} // namespace

Liveness::Liveness(func::FuncOp function) {
  liveOps.insert(function);
  mark(function.front().getTerminator());
  function.getBody().walk([&](Operation *op) {
    if (!isControlFlow(op) && !op->hasTrait<OpTrait::IsTerminator>() && !wouldOpBeTriviallyDead(op))
      mark(op);
  });
  while (!pending.empty())
    propagate(pending.pop_back_val());
}

void Liveness::mark(ValueRange values) {
  for (Value value : values)
    if (liveValues.insert(value).second)
      pending.push_back(value);
}

void Liveness::mark(Operation *op) {
  if (!liveOps.insert(op).second)
    return;
  mark(op->getParentOp());
  if (auto loop = dyn_cast<WhileOp>(op))
    return mark(getTerminator(loop.getCond()));
  if (isControlFlow(op))
    return mark(op->getOperands());
  op->walk([&](Operation *inner) { mark(inner->getOperands()); });
}

void Liveness::propagate(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    if (auto loop = dyn_cast<WhileOp>(argument.getOwner()->getParentOp()))
      mark(loop->getResult(argument.getArgNumber()));
    return;
  }
  Operation *op = value.getDefiningOp();
  unsigned index = cast<OpResult>(value).getResultNumber();
  mark(op);
  if (auto loop = dyn_cast<WhileOp>(op))
    mark({loop->getOperand(index), getTerminator(loop.getBody())->getOperand(index)});
  else if (isControlFlow(op))
    for (Region &region : op->getRegions())
      mark(getTerminator(region)->getOperand(index));
}

static void sweep(Block &block, const Liveness &liveness);

static void sweepControlFlow(Operation *op, const Liveness &liveness) {
  llvm::BitVector dead(op->getNumResults());
  SmallVector<Value> kept;
  for (OpResult result : op->getResults()) {
    if (liveness.isLive(result))
      kept.push_back(result);
    else
      dead.set(result.getResultNumber());
  }

  auto loop = dyn_cast<WhileOp>(op);
  for (Region &region : op->getRegions()) {
    if (!loop || &region == &loop.getBody())
      getTerminator(region)->eraseOperands(dead);
    sweep(region.front(), liveness);
    if (loop)
      region.front().eraseArguments(dead);
  }
  if (dead.none())
    return;
  if (loop)
    loop->eraseOperands(dead);
  OpBuilder builder(op);
  Operation *slim = recreate(builder, op, op->getOperands(), ValueRange(kept).getTypes());
  for (auto [from, to] : llvm::zip_equal(kept, slim->getResults()))
    from.replaceAllUsesWith(to);
  op->erase();
}

static void sweep(Block &block, const Liveness &liveness) {
  auto ops = llvm::to_vector(llvm::make_pointer_range(block.without_terminator()));
  for (Operation *op : llvm::reverse(ops)) {
    if (!liveness.isLive(op))
      op->erase();
    else if (isControlFlow(op))
      sweepControlFlow(op, liveness);
  }
}

namespace {
struct PrunePass : impl::PrunePassBase<PrunePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    IRRewriter rewriter(&getContext());
    // Inner ops come first, so a value that passes through them unchanged is seen to.
    function.walk([&](Operation *op) {
      if (auto loop = dyn_cast<WhileOp>(op))
        bypassInvariantCarries(loop);
      else if (isControlFlow(op))
        simplifyBranches(rewriter, op);
    });
    sweep(function.front(), Liveness(function));
  }
};
} // namespace

} // namespace tenon
