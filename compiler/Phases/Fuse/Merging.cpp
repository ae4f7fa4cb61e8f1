#include "Phases/Fuse/Merging.h"

#include "Core/Index/IndexMaps.h"
#include "Core/Index/KernelKind.h"

#include <deque>

using namespace mlir;
using namespace tenon;

// Limits on the compiler's own work, which keep merging linear in time.
/// The most steps between two groups that join.
static constexpr size_t kMaxDistance = 256;
/// How many earlier readers of a buffer are tried as siblings.
static constexpr size_t kMaxSiblings = 4;

// Where the order of execution stops a merge. Group.cpp has the other reasons.
static constexpr Reason kFarApart{Reason::Merging, "far-apart",
                                  "too many other kernels run between them"};
static constexpr Reason kStepBetween{Reason::Merging, "step-between",
                                     "another step must run after that kernel and before this one"};

namespace {
struct Node {
  Step step;
  SmallVector<Node *> producers;
  /// Nodes that must come earlier although they supply nothing.
  SmallVector<Node *> predecessors;
  size_t position = 0;
  Node *mergedInto = nullptr;

  Group *getGroup() { return std::get_if<Group>(&step); }
  Node *resolve() { return mergedInto ? (mergedInto = mergedInto->resolve()) : this; }
};

class Graph {
public:
  Graph(Block &block, const Storage &storage, Grouper &grouper) : grouper(grouper) {
    for (Operation &op : block)
      if (!getKernelKind(&op))
        addOp(&op);
      else if (storage.stored.contains(&op))
        addGroup(&op);
  }

  void merge() {
    sweep(&Grouper::canShareStage, &Grouper::shareStage, /*withSiblings=*/true);
    sweep(&Grouper::canShareRows, &Grouper::shareRows, /*withSiblings=*/false);
    sweep(&Grouper::canShareRowsWithProducts, &Grouper::shareRows, /*withSiblings=*/false);
    explain();
  }

  std::vector<Step> takeSteps() {
    std::vector<Step> steps;
    for (Node *node : order)
      steps.push_back(std::move(node->step));
    return steps;
  }

private:
  using Test = Verdict (Grouper::*)(const Group &, const Group &);
  using Join = void (Grouper::*)(Group &, Group &);

  Node &add(Operation *op, Step step) {
    Node &node = nodes.emplace_back(std::move(step));
    owners[op] = &node;
    order.push_back(&node);
    if (lastCheck)
      node.predecessors.push_back(lastCheck);
    return node;
  }

  void addRead(Node &node, Value value) {
    if (Node *producer = owners.lookup(value.getDefiningOp()))
      node.producers.push_back(producer);
    if (isa<TensorType>(value.getType()))
      readers[lookThroughReshapes(value)].push_back(&node);
  }

  void addOp(Operation *op) {
    Node &node = add(op, op);
    op->walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        addRead(node, operand);
    });
    if (isa<CheckOp>(op))
      lastCheck = &node;
    if (!isMemoryEffectFree(op))
      if (Node *earlier = std::exchange(lastEffect, &node))
        node.predecessors.push_back(earlier);
  }

  void addGroup(Operation *root) {
    Node &node = add(root, grouper.start(root));
    for (Value target : root->getOperands().take_front(countUpdatedOperands(root))) {
      // Readers that stay ahead of the update let it happen in place.
      llvm::append_range(node.predecessors,
                         std::exchange(readers[lookThroughReshapes(target)], {}));
      addRead(node, target);
    }
    for (Value tensor : node.getGroup()->stages.front().reads.keys())
      addRead(node, tensor);
  }

  /// Offers each group in turn to the earlier ones that it could save memory traffic with.
  void sweep(Test test, Join join, bool withSiblings) {
    DenseMap<Value, SmallVector<Node *>> siblings;
    for (Node *node : std::exchange(order, {})) {
      node->position = order.size();
      order.push_back(node);
      if (!node->getGroup())
        continue;
      SmallVector<Node *> candidates = node->producers;
      llvm::sort(candidates,
                 [](Node *a, Node *b) { return a->resolve()->position > b->resolve()->position; });
      size_t producers = candidates.size();
      if (withSiblings)
        addSiblings(node, siblings, candidates);
      for (auto [number, candidate] : llvm::enumerate(candidates)) {
        const Reason *reason = tryMerge(candidate->resolve(), node->resolve(), test, join);
        if (reason && number < producers)
          refusals.push_back({candidate, node, reason});
      }
    }
  }

  /// Gives each group the last reason for each producer, since later sweeps try harder.
  void explain() {
    llvm::MapVector<std::pair<Node *, Node *>, const Reason *> last;
    for (auto [producer, reader, reason] : refusals)
      if (producer->resolve() != reader->resolve())
        last[{producer->resolve(), reader->resolve()}] = reason;
    for (auto [pair, reason] : last)
      pair.second->getGroup()->apart.push_back(
          {pair.first->getGroup()->stages.front().lead, reason});
  }

  /// Whether `stage` may take a part of each row of `tensor`, whose rows are a few cache lines.
  static bool takesComponents(const StagePlan &stage, Value tensor) {
    constexpr int64_t kMaxComponents = 32;
    auto whole = cast<ShapedType>(tensor.getType());
    auto part = cast<ShapedType>(stage.lead->getResult(0).getType());
    if (stage.kind != KernelKind::Loop || !whole.hasStaticShape() || !part.hasStaticShape() ||
        whole.getRank() < 2 || part.getNumElements() >= whole.getNumElements())
      return false;
    int64_t components = whole.getShape().back();
    return components <= kMaxComponents &&
           part.getNumElements() % (whole.getNumElements() / components) == 0;
  }

  /// Siblings walk the same buffer in the same order.
  static void addSiblings(Node *node, DenseMap<Value, SmallVector<Node *>> &siblings,
                          SmallVector<Node *> &candidates) {
    const StagePlan &stage = node->getGroup()->stages.front();
    for (auto [tensor, isAligned] : stage.reads) {
      if (!isAligned && !takesComponents(stage, tensor) &&
          !(stage.isStencil && tensor.getType() == stage.lead->getResult(0).getType()))
        continue;
      llvm::append_range(candidates, ArrayRef(siblings[tensor]).take_back(kMaxSiblings));
      siblings[tensor].push_back(node);
    }
  }

  /// Returns why they stay apart, if there is something to say.
  const Reason *tryMerge(Node *first, Node *second, Test test, Join join) {
    if (first->position > second->position)
      std::swap(first, second);
    if (first == second || !first->getGroup() || !second->getGroup())
      return nullptr;
    if (second->position - first->position > kMaxDistance)
      return &kFarApart;
    if (Verdict verdict = (grouper.*test)(*first->getGroup(), *second->getGroup());
        !verdict.mayJoin)
      return verdict.reason;

    // What lies between them goes ahead of the merged node, unless it waits for the first.
    SmallVector<Node *> ahead;
    llvm::SmallSetVector<Node *, 8> behind;
    auto waits = [&](Node *node, Node *also) {
      return llvm::any_of(llvm::concat<Node *>(node->producers, node->predecessors), [&](Node *p) {
        return p->resolve() == also || behind.contains(p->resolve());
      });
    };
    for (size_t i = first->position + 1; i < second->position; ++i) {
      if (waits(order[i], first))
        behind.insert(order[i]);
      else
        ahead.push_back(order[i]);
    }
    if (waits(second, nullptr))
      return &kStepBetween;

    (grouper.*join)(*first->getGroup(), *second->getGroup());
    second->mergedInto = first;
    llvm::append_range(first->producers, second->producers);
    llvm::append_range(first->predecessors, second->predecessors);
    size_t begin = first->position;
    ahead.push_back(first);
    llvm::append_range(ahead, behind);
    llvm::copy(ahead, order.begin() + begin);
    order.erase(order.begin() + second->position);
    for (size_t i = begin; i < order.size(); ++i)
      order[i]->position = i;
    return nullptr;
  }

  struct Refusal {
    Node *producer, *reader;
    const Reason *reason;
  };

  Grouper &grouper;
  std::vector<Refusal> refusals;
  std::deque<Node> nodes;
  std::vector<Node *> order;
  DenseMap<Operation *, Node *> owners;
  DenseMap<Value, SmallVector<Node *>> readers;
  /// A check guards the memory accesses of everything after it.
  Node *lastCheck = nullptr;
  /// Ops with effects keep their order.
  Node *lastEffect = nullptr;
};
} // namespace

std::vector<Step> tenon::groupBlock(Block &block, const Storage &storage, Grouper &grouper,
                                    bool fuse) {
  Graph graph(block, storage, grouper);
  if (fuse)
    graph.merge();
  return graph.takeSteps();
}
