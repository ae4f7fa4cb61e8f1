#include "Codegen/Host/Passes.h"
#include "Core/Ops/LoopMarks.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

namespace tenon {
#define GEN_PASS_DEF_INLINEKERNELSPASS
#include "Codegen/Host/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

static constexpr int64_t kMaxInlinedKernelOps = 200;
static constexpr int64_t kMaxInlinedOps = 10000;
/// The largest buffer that might stay in registers, and the stack that all of them may take.
static constexpr int64_t kMaxStackBuffer = 256, kMaxStack = 8 << 10;
static constexpr StringLiteral kInlinedAttrName = "always_inline";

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
      kernel->setDiscardableAttr(kInlinedAttrName, UnitAttr::get(kernel.getContext()));
    }
  }
}

static void moveSmallBuffersToStack(func::FuncOp entry, SymbolTable &symbols) {
  auto isSeenThrough = [&](Operation *user) {
    auto run = dyn_cast<RunOp>(user);
    return run ? symbols.lookup(run.getKernel())->hasAttr(kInlinedAttrName)
               : isa<LoadOp, StoreOp, CopyOp>(user);
  };
  int64_t budget = kMaxStack;
  entry.walk([&](Operation *buffer) {
    auto bytes = buffer->getAttrOfType<IntegerAttr>(kBytesAttrName);
    if (!isa<ArenaOp, LLVM::GEPOp>(buffer) || !bytes ||
        bytes.getInt() > std::min(kMaxStackBuffer, budget) ||
        !llvm::all_of(buffer->getUsers(), isSeenThrough))
      return;
    budget -= bytes.getInt();
    // It stays in its place, which may become part of a task, until all functions are formed.
    ImplicitLocOpBuilder b(buffer->getLoc(), buffer);
    buffer->replaceAllUsesWith(LLVM::AllocaOp::create(
        b, buffer->getResult(0).getType(), b.getI8Type(),
        arith::ConstantIntOp::create(b, bytes.getInt(), 64), /*alignment=*/16));
    buffer->erase();
  });
}

namespace {
struct InlineKernels : tenon::impl::InlineKernelsPassBase<InlineKernels> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (EntryOp entry : getOperation().getOps<EntryOp>()) {
      auto function = symbols.lookup<func::FuncOp>(entry.getFunction());
      inlineSmallKernels(function, symbols);
      moveSmallBuffersToStack(function, symbols);
    }
  }
};
} // namespace
