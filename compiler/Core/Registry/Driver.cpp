#include "Core/Registry/Driver.h"

#include "Core/Registry/AlgorithmOps.h"
#include "Core/Registry/Transaction.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace tenon;

/// How many rewrites in a row may each work on what the one before made.
constexpr unsigned kMaxGenerations = 256;

namespace {
/// The newest work comes first, so a rewrite that multiplies ops meets the limit as soon as one
/// that does not.
class Driver final : RewriterBase::Listener {
public:
  /// Calls are followed if `module` is not null.
  Driver(MLIRContext *context, ModuleOp module) : rewriter(context), module(module) {
    rewriter.setListener(this);
    if (module)
      for (auto function : module.getOps<func::FuncOp>())
        originalFunctions.insert(function);
  }

  LogicalResult run(ArrayRef<Operation *> roots, OfferFunction offer) {
    entered.insert_range(roots);
    schedule(roots, 0);
    while (!stack.empty()) {
      Operation *op = stack.pop_back_val();
      auto entry = pending.find(op);
      if (entry == pending.end())
        continue;
      unsigned generation = entry->second;
      pending.erase(entry);
      if (auto call = dyn_cast<func::CallOp>(op))
        enterCallee(call, generation);
      else if (isAlgorithmOp(op))
        schedule(replaceByCustomCall(op, rewriter), generation);
      else if (failed(visit(op, generation, offer)))
        return failure();
    }
    return success();
  }

private:
  bool isWork(Operation *op) const {
    return isa<stablehlo::CompositeOp, stablehlo::CustomCallOp>(op) ||
           (module && (isa<func::CallOp>(op) || isAlgorithmOp(op)));
  }

  bool isReached(Operation *op) const {
    auto function = dyn_cast<func::FuncOp>(op);
    return !module || entered.contains(function ? function : op->getParentOfType<func::FuncOp>());
  }

  void schedule(ArrayRef<Operation *> roots, unsigned generation) {
    size_t start = stack.size();
    for (Operation *root : roots)
      root->walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (isWork(op) && pending.try_emplace(op, generation).second)
          stack.push_back(op);
      });
    std::reverse(stack.begin() + start, stack.end());
  }

  void enterCallee(func::CallOp call, unsigned generation) {
    // Handlers add functions behind the table's back.
    if (!symbols || !symbols->lookup(call.getCallee()))
      symbols.emplace(module);
    Operation *callee = symbols->lookup(call.getCallee());
    if (callee && entered.insert(callee).second)
      schedule(callee, originalFunctions.contains(callee) ? 0 : generation);
  }

  LogicalResult visit(Operation *op, unsigned generation, OfferFunction offer) {
    if (generation > kMaxGenerations)
      return emitError(op->getLoc())
             << "the rewrites of " << describeNamedOp(op) << " do not converge: it is still there"
             << " after " << kMaxGenerations << " in a row; a handler that succeeds must replace"
             << " its op, and must not create it again";
    touchedOrder.clear();
    touched.clear();
    touch(op);
    rewriter.setInsertionPoint(op);
    Outcome outcome = offer(op, rewriter);
    if (outcome == Outcome::Rewritten) {
      llvm::erase_if(touchedOrder,
                     [&](Operation *next) { return !touched.erase(next) || !isReached(next); });
      schedule(touchedOrder, generation + 1);
    }
    return failure(outcome == Outcome::Failed);
  }

  void touch(Operation *op) {
    if (touched.insert(op).second)
      touchedOrder.push_back(op);
  }

  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override { touch(op); }

  void notifyBlockInserted(Block *block, Region *, Region::iterator) override {
    for (Operation &op : *block)
      touch(&op);
  }

  void notifyOperationModified(Operation *op) override {
    if (isWork(op))
      touch(op);
  }

  void notifyOperationErased(Operation *op) override {
    pending.erase(op);
    touched.erase(op);
    if (isa<func::FuncOp>(op)) {
      entered.erase(op);
      originalFunctions.erase(op);
      symbols.reset();
    }
  }

  PatternRewriter rewriter;
  ModuleOp module;
  std::optional<SymbolTable> symbols;
  DenseSet<Operation *> originalFunctions, entered;
  /// The ops still to be visited, and how many rewrites led to each.
  DenseMap<Operation *, unsigned> pending;
  /// What the current rewrite has inserted or changed.
  DenseSet<Operation *> touched;
  /// These give the order of `pending` and `touched`, and may also hold erased ops.
  SmallVector<Operation *> stack, touchedOrder;
};
} // namespace

LogicalResult tenon::offerAllOps(Operation *root, OfferFunction offer) {
  return Driver(root->getContext(), nullptr).run(root, offer);
}

LogicalResult tenon::offerReachableOps(ModuleOp module, OfferFunction offer) {
  SmallVector<Operation *> roots;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic())
      roots.push_back(function);
  return Driver(module.getContext(), module).run(roots, offer);
}
