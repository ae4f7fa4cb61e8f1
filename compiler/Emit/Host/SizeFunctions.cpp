#include "Dialect/Tenon/Tenon.h"
#include "Emit/Host/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

namespace tenon {
#define GEN_PASS_DEF_SIZEFUNCTIONSPASS
#include "Emit/Host/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

static constexpr int64_t kMaxInlinedKernelOps = 200;
static constexpr int64_t kMaxInlinedOps = 10000;

/// The ops of a kernel, or nothing if it has a loop or memory of its own, and so enough work that
/// the call does not matter.
static std::optional<int64_t> getInliningCost(func::FuncOp kernel) {
  int64_t ops = 0;
  WalkResult result = kernel.walk([&](Operation *op) {
    ops += !op->hasTrait<OpTrait::ConstantLike>();
    return WalkResult(failure(isa<LoopLikeOpInterface, ParallelOp, ScratchOp, LLVM::AllocaOp>(op)));
  });
  if (result.wasInterrupted() || ops > kMaxInlinedKernelOps)
    return std::nullopt;
  return ops;
}

static void inlineSmallKernels(func::FuncOp entry, SymbolTable &symbols) {
  struct Uses {
    int64_t count = 0, loopDepth = 0;
  };
  llvm::MapVector<StringAttr, Uses> kernels;
  entry.walk([&](RunOp run) {
    int64_t depth = 0;
    for (Operation *op = run; (op = op->getParentOfType<scf::WhileOp>());)
      ++depth;
    Uses &uses = kernels[run.getKernelAttr().getAttr()];
    uses = {uses.count + 1, std::max(uses.loopDepth, depth)};
  });
  auto deepestFirst = kernels.takeVector();
  llvm::sort(deepestFirst, [](auto &a, auto &b) {
    return std::pair(-a.second.loopDepth, a.first.getValue()) <
           std::pair(-b.second.loopDepth, b.first.getValue());
  });
  int64_t budget = kMaxInlinedOps;
  for (auto [name, uses] : deepestFirst) {
    auto kernel = symbols.lookup<func::FuncOp>(name);
    if (!kernel || uses.loopDepth == 0)
      continue;
    if (std::optional<int64_t> cost = getInliningCost(kernel);
        cost && *cost * uses.count <= budget) {
      budget -= *cost * uses.count;
      kernel->setDiscardableAttr("always_inline", UnitAttr::get(kernel.getContext()));
    }
  }
}

static void outline(ArrayRef<Operation *> ops, SymbolTable &symbols) {
  OpBuilder builder(ops.front()->getContext());
  Location loc = ops.front()->getLoc();
  auto function =
      func::FuncOp::create(builder, loc, "tenon.sequence", builder.getFunctionType({}, {}));
  function.setPrivate();
  symbols.insert(function);
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);
  IRMapping mapping;
  SmallVector<Value> arguments;
  for (Operation *op : ops) {
    for (Value buffer : op->getOperands()) {
      if (mapping.contains(buffer))
        continue;
      if (isa_and_present<ArenaOp, DataOp>(buffer.getDefiningOp())) {
        builder.clone(*buffer.getDefiningOp(), mapping);
      } else {
        mapping.map(buffer, body->addArgument(buffer.getType(), loc));
        arguments.push_back(buffer);
      }
    }
    builder.clone(*op, mapping);
  }
  func::ReturnOp::create(builder, loc);
  function.setType(builder.getFunctionType(body->getArgumentTypes(), {}));

  builder.setInsertionPoint(ops.back());
  func::CallOp::create(builder, loc, function, arguments);
  for (Operation *op : ops)
    op->erase();
}

/// The sequences of runs and copies between which nothing touches memory, cut to `limit`.
static std::vector<SmallVector<Operation *>> findSequences(Block &block, size_t limit) {
  std::vector<SmallVector<Operation *>> sequences(1);
  for (Operation &op : block) {
    bool belongs = isa<RunOp, CopyOp>(op);
    if (belongs ? sequences.back().size() == limit : !isMemoryEffectFree(&op))
      sequences.emplace_back();
    if (belongs)
      sequences.back().push_back(&op);
  }
  return sequences;
}

namespace {
struct SizeFunctions : tenon::impl::SizeFunctionsPassBase<SizeFunctions> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (EntryOp entry : getOperation().getOps<EntryOp>()) {
      auto function = symbols.lookup<func::FuncOp>(entry.getFunction());
      inlineSmallKernels(function, symbols);
      function.walk([&](Block *block) {
        if (llvm::count_if(*block, llvm::IsaPred<RunOp, CopyOp>) <= maxRuns)
          return;
        for (ArrayRef<Operation *> sequence : findSequences(*block, maxRuns))
          if (sequence.size() > maxRuns / 16)
            outline(sequence, symbols);
      });
    }
  }
};
} // namespace
