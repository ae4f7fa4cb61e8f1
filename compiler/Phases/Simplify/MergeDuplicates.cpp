#include "Core/Ops/Queries.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/OperationSupport.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/ScopedHashTable.h"

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_MERGEDUPLICATESPASS
#include "Phases/Simplify/Passes.h.inc"

namespace {
struct Equivalence : DenseMapInfo<Operation *> {
  static constexpr auto kFlags = OperationEquivalence::IgnoreLocations;

  static unsigned getHashValue(const Operation *key) {
    auto *root = const_cast<Operation *>(key);
    auto hashOperand = [&](Value value) {
      bool isInner =
          root->getNumRegions() && root->isAncestor(value.getParentRegion()->getParentOp());
      return isInner ? llvm::hash_code(0) : hash_value(value);
    };
    llvm::hash_code hash(0);
    root->walk([&](Operation *op) {
      hash = llvm::hash_combine(
          hash, OperationEquivalence::computeHash(op, hashOperand,
                                                  OperationEquivalence::ignoreHashValue, kFlags));
    });
    return hash;
  }

  static bool isEqual(const Operation *left, const Operation *right) {
    auto *a = const_cast<Operation *>(left), *b = const_cast<Operation *>(right);
    auto isOp = [](Operation *op) { return op != getEmptyKey() && op != getTombstoneKey(); };
    return a == b || (isOp(a) && isOp(b) && OperationEquivalence::isEquivalentTo(a, b, kFlags));
  }
};

using KnownOps = llvm::ScopedHashTable<Operation *, Operation *, Equivalence>;
} // namespace

static void mergeIn(Block &block, KnownOps &known) {
  KnownOps::ScopeTy scope(known);
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    if (isOpTriviallyDead(&op)) {
      op.erase();
      continue;
    }
    for (Region &region : op.getRegions())
      for (Block &nested : region) {
        KnownOps none;
        mergeIn(nested, isControlFlow(&op) || isa<RegionBranchOpInterface>(op) ? known : none);
      }
    if (!isMemoryEffectFree(&op))
      continue;
    if (Operation *twin = known.lookup(&op)) {
      op.replaceAllUsesWith(twin);
      op.erase();
    } else {
      known.insert(&op, &op);
    }
  }
}

namespace {
struct MergeDuplicatesPass : impl::MergeDuplicatesPassBase<MergeDuplicatesPass> {
  void runOnOperation() override {
    KnownOps known;
    mergeIn(getOperation().front(), known);
  }
};
} // namespace

} // namespace tenon
