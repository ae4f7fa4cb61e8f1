#include "Phases/Plan/Passes.h"
#include "Phases/Plan/Uses.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <set>

namespace tenon {
#define GEN_PASS_DEF_READERSFIRSTPASS
#include "Phases/Plan/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

/// Visits the roots whose buffers `op` would like to take over, to write to or as its results.
static void forEachOverwritten(Operation *op, function_ref<void(Value)> visit) {
  // A kernel may compute a loop's next carry over the last.
  if (auto loop = dyn_cast<scf::WhileOp>(op->getParentOp()); loop && isa<LaunchOp>(op))
    for (auto [carry, next] : llvm::zip(loop.getAfterArguments(), loop.getYieldOp().getResults()))
      if (isTensor(next) && getRoot(next).getDefiningOp() == op)
        visit(carry);
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    ValueRange operands;
    if (auto launch = dyn_cast<LaunchOp>(inner))
      operands = launch.getInputs().take_front(launch.getUpdates());
    else if (isa<scf::WhileOp, scf::YieldOp>(inner))
      operands = inner->getOperands();
    else if (auto call = dyn_cast<NativeCallOp>(inner))
      for (int64_t alias : call.getAliases())
        if (alias >= 0)
          visit(getRoot(call.getInputs()[alias]));
    for (Value operand : llvm::make_filter_range(operands, isTensor))
      visit(getRoot(operand));
    // A loop never overwrites what it captures.
    return isa<scf::WhileOp>(inner) ? WalkResult::skip() : WalkResult::advance();
  });
}

namespace {

/// A topological sort that keeps the given order, except that an op which overwrites a tensor
/// waits for the tensor's other readers as long as anything else can run.
class Scheduler {
public:
  explicit Scheduler(ArrayRef<Operation *> ops) : ops(ops), nodes(ops.size()) {
    DenseMap<Operation *, size_t> positions;
    DenseMap<Value, size_t> lastWriters;
    for (size_t i = 0; i < ops.size(); ++i) {
      positions[ops[i]] = i;
      forEachOverwritten(ops[i], [&](Value root) { lastWriters[root] = i; });
    }
    for (size_t i = 0; i < ops.size(); ++i) {
      forEachOuterUse(ops[i], [&](OpOperand &use) {
        if (auto source = positions.find(use.get().getDefiningOp()); source != positions.end()) {
          nodes[source->second].users.push_back(i);
          ++nodes[i].missingOperands;
        }
      });
      for (Value root : getUsedRoots(ops[i])) {
        if (auto writer = lastWriters.find(root);
            writer != lastWriters.end() && writer->second != i) {
          nodes[i].writers.push_back(writer->second);
          ++nodes[writer->second].pendingReaders;
        }
      }
    }
  }

  void scheduleBefore(Operation *end) {
    for (size_t i = 0; i < ops.size(); ++i)
      enqueue(i);
    while (!ready.empty() || !waiting.empty()) {
      std::set<size_t> &queue = ready.empty() ? waiting : ready;
      size_t next = queue.extract(queue.begin()).value();
      ops[next]->moveBefore(end);
      nodes[next].isScheduled = true;
      for (size_t user : nodes[next].users)
        if (--nodes[user].missingOperands == 0)
          enqueue(user);
      for (size_t writer : nodes[next].writers)
        if (--nodes[writer].pendingReaders == 0)
          enqueue(writer);
    }
  }

private:
  struct Node {
    SmallVector<size_t, 2> users, writers;
    int64_t missingOperands = 0, pendingReaders = 0;
    bool isScheduled = false;
  };

  void enqueue(size_t i) {
    if (nodes[i].isScheduled || nodes[i].missingOperands != 0)
      return;
    waiting.erase(i);
    (nodes[i].pendingReaders == 0 ? ready : waiting).insert(i);
  }

  ArrayRef<Operation *> ops;
  std::vector<Node> nodes;
  std::set<size_t> ready, waiting;
};

struct ReadersFirst : tenon::impl::ReadersFirstPassBase<ReadersFirst> {
  void runOnOperation() override {
    getOperation().walk([](Block *block) {
      // Nothing crosses an op with effects: a check may be what makes the rest safe.
      SmallVector<Operation *> segment;
      for (Operation &op : *block) {
        if (isMemoryEffectFree(&op) && !op.hasTrait<OpTrait::IsTerminator>()) {
          segment.push_back(&op);
          continue;
        }
        Scheduler(segment).scheduleBefore(&op);
        segment.clear();
      }
    });
  }
};

} // namespace
