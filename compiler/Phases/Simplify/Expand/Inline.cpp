// MLIR's inliner optimises every function on the way up the call graph. Everything ends in the
// entry here, so cloning from the top down does each op's work once.
#include "Base/Support/Memory.h"
#include "Core/Extents/Rules.h"
#include "Core/Ops/Refuse.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Simplify/Expand/SizedCalls.h"
#include "Phases/Simplify/Passes.h"
#include "tenon/Dialect/Sdy.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_INLINEPASS
#include "Phases/Simplify/Passes.h.inc"

static int64_t getNesting(Operation *op) {
  int64_t depth = 0;
  while (!isa<func::FuncOp>(op = op->getParentOp()))
    ++depth;
  return depth;
}

namespace {

/// The size that a function has once its calls are inlined.
struct InlinedSize {
  int64_t operations = 0;
  int64_t nesting = 0;
};

class Inliner {
public:
  explicit Inliner(ModuleOp module) : symbols(module), rewriter(module.getContext()) {
    carryReducers(module, symbols);
  }

  /// Refuses recursion and programs past the limits, before anything is cloned.
  LogicalResult check(func::FuncOp entry);
  void inlineCalls(func::FuncOp entry);

private:
  func::FuncOp getCallee(func::CallOp call) {
    return symbols.lookup<func::FuncOp>(call.getCallee());
  }
  LogicalResult measure(func::FuncOp function);
  void inlineCall(func::CallOp call, SmallVectorImpl<func::CallOp> &pending);

  SymbolTable symbols;
  IRRewriter rewriter;
  DenseMap<Operation *, InlinedSize> sizes;
};

} // namespace

LogicalResult Inliner::measure(func::FuncOp function) {
  InlinedSize size;
  function.getBody().walk([&](Operation *op) {
    auto call = dyn_cast<func::CallOp>(op);
    InlinedSize inner = call ? sizes.lookup(getCallee(call)) : InlinedSize();
    size.operations += 1 + inner.operations;
    if (call || op->hasTrait<OpTrait::IsTerminator>())
      size.nesting = std::max(size.nesting, getNesting(op) + inner.nesting);
  });
  sizes[function] = size;
  if (size.operations > kMaxOperations)
    return emitError(function.getLoc())
           << "function '" << function.getName() << "' has " << size.operations
           << " operations once its calls are inlined; the limit is " << kMaxOperations;
  if (size.nesting > kMaxNesting)
    return emitError(function.getLoc())
           << "function '" << function.getName() << "' nests regions " << size.nesting
           << " deep once its calls are inlined; the limit is " << kMaxNesting;
  return success();
}

LogicalResult Inliner::check(func::FuncOp entry) {
  if (failed(checkBody(entry, entry.getLoc())))
    return failure();
  // A function is entered on its first visit and measured on its second, after its callees.
  SmallVector<func::FuncOp> stack{entry};
  DenseSet<Operation *> entered;
  while (!stack.empty()) {
    func::FuncOp function = stack.back();
    if (sizes.contains(function) || !entered.insert(function).second) {
      stack.pop_back();
      if (!sizes.contains(function) && failed(measure(function)))
        return failure();
      continue;
    }
    WalkResult result = function.walk([&](func::CallOp call) -> WalkResult {
      func::FuncOp callee = getCallee(call);
      if (entered.contains(callee) && !sizes.contains(callee))
        return emitError(call.getLoc()) << "recursion is not supported: '" << callee.getName()
                                        << "' calls itself; use stablehlo.while";
      stack.push_back(callee);
      return checkBody(callee, call.getLoc());
    });
    if (result.wasInterrupted())
      return failure();
  }
  // A chain of element ops, the cheapest kind of program, takes a little more than this.
  constexpr int64_t kLeastBytesPerOp = 512;
  int64_t count = sizes.lookup(entry).operations;
  if (llvm::Error error =
          checkMemory(count * kLeastBytesPerOp, "compiling " + Twine(count) + " ops"))
    return emitError(entry.getLoc(), toString(std::move(error)));
  return success();
}

void Inliner::inlineCall(func::CallOp call, SmallVectorImpl<func::CallOp> &pending) {
  Block &body = getCallee(call).front();
  IRMapping values;
  values.map(body.getArguments(), call.getOperands());
  rewriter.setInsertionPoint(call);
  for (Operation &original : body.without_terminator())
    rewriter.clone(original, values)->walk([&](Operation *op) {
      bool unknown = isa<UnknownLoc>(op->getLoc());
      op->setLoc(unknown ? call.getLoc() : Location(CallSiteLoc::get(op->getLoc(), call.getLoc())));
      if (auto inner = dyn_cast<func::CallOp>(op))
        pending.push_back(inner);
    });
  rewriter.replaceOp(call, llvm::map_to_vector(body.getTerminator()->getOperands(),
                                               [&](Value value) { return values.lookup(value); }));
}

void Inliner::inlineCalls(func::FuncOp entry) {
  nameExtents(entry, symbols);
  SmallVector<func::CallOp> pending;
  entry.walk([&](func::CallOp call) { pending.push_back(call); });
  while (!pending.empty())
    inlineCall(pending.pop_back_val(), pending);

  if (auto exit = dyn_cast<stablehlo::ReturnOp>(entry.front().getTerminator())) {
    rewriter.setInsertionPoint(exit);
    rewriter.replaceOpWithNewOp<func::ReturnOp>(exit, exit.getOperands());
  }
}

namespace {
struct InlinePass : impl::InlinePassBase<InlinePass> {
  void runOnOperation() override {
    Inliner inliner(getOperation());
    SmallVector<Operation *> others;
    for (Operation &op : *getOperation().getBody()) {
      if (isa<KernelOp, sdy::MeshOp>(op))
        continue;
      auto function = dyn_cast<func::FuncOp>(op);
      if (!function || !function.isPublic())
        others.push_back(&op);
      else if (succeeded(inliner.check(function)))
        inliner.inlineCalls(function);
      else
        return signalPassFailure();
    }
    for (Operation *op : llvm::reverse(others))
      op->erase();
  }
};
} // namespace

} // namespace tenon
