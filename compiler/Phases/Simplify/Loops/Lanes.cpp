// A loop under `vmap` is many loops in step. Run a block of its lanes at a time, it keeps its
// carries in the cache, needs threads to meet only at its end, and ends as soon as the block's
// lanes have.
#include "Core/Ops/LoopBuilder.h"
#include "Core/Ops/LoopMarks.h"
#include "Core/Ops/Reducers.h"
#include "Phases/Simplify/Loops/Axes.h"
#include "Phases/Simplify/Loops/Counting.h"
#include "Phases/Simplify/Loops/LoopPass.h"
#include "Phases/Simplify/Loops/Work.h"

#include "llvm/ADT/bit.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_BLOCKLANESPASS
#include "Phases/Simplify/Loops/Passes.h.inc"

/// The loop becomes one function, which is not cut into pieces.
static constexpr int64_t kMaxOps = 4000;
/// What a loop is taken to make, if its trips are not known.
static constexpr double kTypicalTrips = 16;

namespace {

/// Compares what a loop's condition computes with what its body does.
class Twins {
public:
  bool match(Value inCondition, Value inBody) {
    if (inCondition == inBody || matched.contains({inCondition, inBody}))
      return true;
    auto first = dyn_cast<OpResult>(inCondition), second = dyn_cast<OpResult>(inBody);
    auto note = [&](Value a, Value b) { matched.insert({a, b}); };
    return first && second && first.getResultNumber() == second.getResultNumber() &&
           isMemoryEffectFree(first.getOwner()) &&
           OperationEquivalence::isEquivalentTo(
               first.getOwner(), second.getOwner(),
               [&](Value a, Value b) { return success(match(a, b)); }, note,
               OperationEquivalence::IgnoreLocations);
  }

  DenseSet<std::pair<Value, Value>> matched;
};

} // namespace

/// Whether `op` asks if any lane of its loop goes on, and a trip leaves the others as they are.
static bool asksForAnyLane(Operation *op) {
  auto any = dyn_cast<ReduceOp>(op);
  auto loop = dyn_cast<WhileOp>(op->getParentOp());
  if (!any || !loop || !any->hasOneUse() || *any->user_begin() != getTerminator(loop.getCond()) ||
      !isa_and_present<OrOp>(Reducer(any.getBody()).getCombiner()))
    return false;
  Value test = any.getInputs()[0];
  auto negation = test.getDefiningOp<NotOp>();
  Twins twins;
  for (auto [a, b] : llvm::zip(loop.getCond().getArguments(), loop.getBody().getArguments()))
    twins.matched.insert({a, b});
  return llvm::all_of(loop.getBody().getArguments(), [&](BlockArgument carry) {
    auto select =
        getTerminator(loop.getBody())->getOperand(carry.getArgNumber()).getDefiningOp<SelectOp>();
    Value mask = select ? select.getPred() : Value();
    while (mask && isa_and_present<BroadcastInDimOp, stablehlo::ReshapeOp>(mask.getDefiningOp()))
      mask = mask.getDefiningOp()->getOperand(0);
    return select &&
           ((select.getOnFalse() == carry && twins.match(test, mask)) ||
            (negation && select.getOnTrue() == carry && twins.match(negation.getOperand(), mask)));
  });
}

namespace {

/// One dimension, followed through all that a loop computes.
class Lanes {
public:
  /// None if the loop mixes the positions along `dim` of `carry`.
  static std::optional<Lanes> find(WhileOp loop, unsigned carry, int64_t dim) {
    Lanes lanes(loop);
    lanes.count = getSizes(loop->getResult(carry))[dim];
    lanes.addCarry(loop, carry, dim);
    for (size_t i = 0; i < lanes.dims.size() && lanes.areApart; ++i)
      lanes.follow(lanes.dims.begin()[i].first, lanes.dims.begin()[i].second);
    auto isComputed = [&](Value result) {
      return result.use_empty() || lanes.dims.contains(result);
    };
    if (!lanes.areApart || !llvm::all_of(loop->getResults(), isComputed))
      return std::nullopt;
    return lanes;
  }

  /// The lanes of a block, which are all of them if blocks would gain nothing.
  int64_t chooseBlock(const Tuning &tuning) {
    double perLane = 0, shared = 0, sharedBytes = 0;
    loop->walk([&](Operation *op) {
      auto found = axes.find(op);
      auto hasLanes = [&](Value operand) { return dims.contains(operand); };
      (found != axes.end() || llvm::any_of(op->getOperands(), hasLanes) ? perLane : shared) +=
          countWork(op);
      if (found != axes.end() && isa<DotGeneralOp>(op))
        for (auto [operand, dim] : llvm::zip(op->getOperands(), found->second.operands))
          if (dim == Axis::kAbsent) {
            shared += countElements(operand);
            sharedBytes += countBytes(operand);
          }
    });
    std::optional<CountedLoop> counted = CountedLoop::of(loop);
    double step = perLane, threaded = getThreadedWork(tuning);
    if (sharedBytes > tuning.memory.nearCacheBytes || step == 0 ||
        step * (counted ? counted->trips : kTypicalTrips) < threaded)
      return count;

    // A step must hide its latency, and dwarf what every block repeats.
    int64_t vector = tuning.vectorLanes, wide = tuning.parts.vectorElements;
    // Threads that fill short parts of the same rows would keep taking each other's cache lines.
    bool fillsRows = counted && !counted->getStackedOutputs().empty();
    double shortest = fillsRows ? tuning.parts.minElements / 4 : wide * vector / 2;
    double least = (shortest + 2 * tuning.memory.usesPerCopy * shared) / (step / count);
    bool fillVectors = llvm::any_of(loop->getResults(), [&](Value result) {
      return dims.contains(result) && dims.lookup(result) == getRank(result) - 1;
    });
    auto countBlocks = [&](double lanes) {
      return int64_t(count / std::max<double>(lanes, fillVectors ? wide : 1));
    };
    int64_t blocks = endsByLane ? countBlocks(2 * least)
                                : llvm::bit_floor<uint64_t>(std::max(
                                      std::min<int64_t>(countBlocks(least), 2),
                                      std::min(countBlocks(8 * least), tuning.parts.maxCount)));
    // A step that is long enough has more threads of its own.
    if (blocks < 2 ||
        (!endsByLane && step > 4 * blocks * threaded && blocks < tuning.tasks.enoughRows))
      return count;
    int64_t size = llvm::alignTo(llvm::divideCeilSigned(count, blocks), fillVectors ? vector : 1);
    // Every thread of the machine gets room for a block, however few blocks there are.
    return countCarriedBytes() / count * size > tuning.memory.farCacheBytes / 2
               ? count
               : std::min(count, size);
  }

  /// The last block overlaps the one before it, so that all have one code.
  void divide(int64_t size) {
    OpBuilder builder(loop);
    LoopBuilder b(builder, loop);
    // A stacked output stays whole, so that nothing has to copy its blocks.
    DenseMap<unsigned, DynamicUpdateSliceOp> stacked = findStacked();
    SmallVector<OpResult> kept = llvm::filter_to_vector(
        loop->getResults(), [&](OpResult result) { return dims.contains(result); });
    LoopBuilder::Values inits;
    for (OpResult result : kept)
      inits.push_back(stacked.contains(result.getResultNumber())
                          ? loop->getOperand(result.getResultNumber())
                          : b.zeros(result.getType()));

    int64_t blocks = llvm::divideCeilSigned(count, size);
    Operation *place = nullptr;
    LoopBuilder::Values wholes;
    LoopBuilder::Values results = b.loop(blocks, inits, [&](Value block, ValueRange carries) {
      offset = b.min(b.with<MulOp>(block, size), b.index(count - size));
      place = offset.getDefiningOp();
      return wholes = carries;
    });
    Operation *outer = results.front().getDefiningOp(), *end = place->getBlock()->getTerminator();
    outer->setDiscardableAttr(kIndependentAttrName, builder.getI64IntegerAttr(blocks));
    for (auto [old, result] : llvm::zip_equal(kept, results))
      old.replaceAllUsesWith(result);
    loop->moveBefore(end);

    builder.setInsertionPoint(loop);
    DenseSet<Value> staysWhole;
    for (auto [result, whole] : llvm::zip_equal(kept, wholes)) {
      unsigned carry = result.getResultNumber();
      if (DynamicUpdateSliceOp update = stacked.lookup(carry)) {
        loop->setOperand(carry, whole);
        inputs.erase(&loop->getOpOperand(carry));
        staysWhole.insert_range(ArrayRef<Value>{result, update.getResult(), update.getOperand(),
                                                loop.getCond().getArgument(carry)});
        startAtBlock(update.getStartIndicesMutable(), dims.lookup(result));
        axes.erase(update);
      }
    }
    readBlocks(b, size);
    for (const auto &[op, axis] : axes)
      resize(op, axis, size);
    for (auto [value, dim] : dims)
      if (!staysWhole.contains(value))
        resize(value, dim, size);
    builder.setInsertionPoint(end);
    for (auto [number, result, whole] : llvm::enumerate(kept, wholes)) {
      int64_t dim = dims.lookup(result);
      DynamicUpdateSliceOp update = stacked.lookup(result.getResultNumber());
      Value next =
          update ? Value(result)
                 : markOverwriting(b.dynamicUpdateSlice(whole, result, getStarts(b, result, dim)));
      end->setOperand(number, next);
      if (int64_t overlap = blocks * size - count)
        skipOverlap(update ? update : cast<DynamicUpdateSliceOp>(next.getDefiningOp()), dim, size,
                    overlap);
    }
  }

private:
  explicit Lanes(WhileOp loop) : loop(loop) {}

  /// The updates of the stacked outputs that have lanes, by carry.
  DenseMap<unsigned, DynamicUpdateSliceOp> findStacked() const {
    DenseMap<unsigned, DynamicUpdateSliceOp> stacked;
    if (std::optional<CountedLoop> counted = CountedLoop::of(loop))
      for (StackedOutput &output : counted->getStackedOutputs())
        if (axes.contains(output.update))
          stacked[output.carry] = output.update;
    return stacked;
  }

  /// Of the carries that each block has its own part of.
  double countCarriedBytes() {
    DenseMap<unsigned, DynamicUpdateSliceOp> stacked = findStacked();
    double bytes = 0;
    for (OpResult result : loop->getResults())
      if (dims.contains(result) && !stacked.contains(result.getResultNumber()))
        bytes += countBytes(result);
    return bytes;
  }

  /// Has the last block leave its first lanes to the one before it. The two may run at once, and
  /// need not agree on each bit: the sign of a NaN may depend on the width of a vector.
  void skipOverlap(DynamicUpdateSliceOp update, int64_t dim, int64_t size, int64_t overlap) const {
    OpBuilder builder(update);
    LoopBuilder b(builder, update);
    auto choice = IfOp::create(builder, update.getLoc(), TypeRange(update.getType()),
                               b.less(offset, b.index(count - size)));
    update->replaceAllUsesWith(choice);
    builder.createBlock(&choice.getFalseBranch());
    Value own = b.sliceAlong(update.getUpdate(), dim, overlap, size);
    Value start = b.with<AddOp>(offset, overlap);
    auto last = cast<DynamicUpdateSliceOp>(builder.clone(*update));
    last.getUpdateMutable().set(own);
    last.getStartIndicesMutable()[dim].set(start);
    stablehlo::ReturnOp::create(builder, update.getLoc(), last.getResult());
    builder.createBlock(&choice.getTrueBranch());
    update->moveBefore(stablehlo::ReturnOp::create(builder, update.getLoc(), update.getResult()));
  }

  void add(Value value, int64_t dim) {
    areApart &= dims.try_emplace(value, dim).first->second == dim && isStatic(value);
  }

  void add(OpOperand &use, int64_t dim) {
    if (isDefinedOutside(use.get(), loop))
      inputs[&use] = dim;
    else
      add(use.get(), dim);
  }

  /// `control` is a loop, or a choice of which `carry` is a result.
  void addCarry(Operation *control, unsigned carry, int64_t dim) {
    add(control->getResult(carry), dim);
    auto nested = dyn_cast<WhileOp>(control);
    if (nested)
      add(control->getOpOperand(carry), dim);
    for (Region &region : control->getRegions()) {
      if (nested)
        add(region.getArgument(carry), dim);
      if (!nested || &region == &nested.getBody())
        add(getTerminator(region)->getOpOperand(carry), dim);
    }
  }

  void addAxis(Operation *op, const std::optional<Axis> &axis) {
    areApart &= axis && axes.try_emplace(op, *axis).first->second == *axis;
    if (!areApart)
      return;
    for (Value result : op->getResults())
      add(result, axis->result);
    for (auto [use, dim] : llvm::zip_equal(op->getOpOperands(), axis->operands))
      if (dim != Axis::kAbsent)
        add(use, dim);
  }

  void follow(Value value, int64_t dim) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      addCarry(argument.getOwner()->getParentOp(), argument.getArgNumber(), dim);
    else if (Operation *op = value.getDefiningOp(); isControlFlow(op))
      addCarry(op, cast<OpResult>(value).getResultNumber(), dim);
    else
      addAxis(op, findAxis(op, dim));
    if (value.getDefiningOp() == loop)
      return;
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (isa<WhileOp>(user))
        addCarry(user, use.getOperandNumber(), dim);
      else if (isa<stablehlo::ReturnOp>(user) && isControlFlow(user->getParentOp()))
        addCarry(user->getParentOp(), use.getOperandNumber(), dim);
      else if (asksForAnyLane(user))
        endsByLane = true;
      else
        addAxis(user, findAxis(use, dim));
    }
  }

  LoopBuilder::Values getStarts(LoopBuilder &b, Value tensor, int64_t dim) const {
    LoopBuilder::Values starts(getRank(tensor), b.index(0));
    starts[dim] = offset;
    return starts;
  }

  /// The starts become i64s, which changes no window: a huge unsigned start is clamped first.
  void startAtBlock(MutableOperandRange starts, int64_t dim) const {
    OpBuilder builder(starts.getOwner());
    LoopBuilder inside(builder, starts.getOwner());
    for (OpOperand &start : starts) {
      Value at = start.get();
      if (getElementType(at).isUnsignedInteger(64))
        at = inside.with<MinOp>(at, INT64_MAX);
      start.set(inside.convert(at, getElementType(offset)));
    }
    starts[dim].set(offset);
  }

  void readBlocks(LoopBuilder &b, int64_t size) {
    DenseMap<std::pair<Value, int64_t>, Value> blocks;
    for (auto [use, dim] : inputs) {
      Value whole = use->get();
      if (auto slice = dyn_cast<DynamicSliceOp>(use->getOwner())) {
        startAtBlock(slice.getStartIndicesMutable(), dim);
        continue;
      }
      Value &block = blocks[{whole, dim}];
      Dims sizes(getSizes(whole));
      sizes[dim] = size;
      if (Attribute splat = block ? Attribute() : getSplat(whole))
        block = b.splat(splat, getElementType(whole), b.getShape(sizes));
      else if (!block)
        block = b.dynamicSlice(whole, getStarts(b, whole, dim), sizes);
      use->set(block);
    }
  }

  WhileOp loop;
  int64_t count = 0;
  llvm::MapVector<Value, int64_t> dims;
  llvm::MapVector<Operation *, Axis> axes;
  /// The uses of values from outside the loop.
  llvm::MapVector<OpOperand *, int64_t> inputs;
  bool areApart = true, endsByLane = false;
  /// The first lane of the current block.
  Value offset;
};

} // namespace

static bool mayBeBlocked(WhileOp loop) {
  for (Operation *outer = loop; outer; outer = outer->getParentOp())
    if (outer->hasAttr(kIndependentAttrName))
      return false;
  int64_t ops = 0;
  WalkResult result = loop->walk([&](Operation *op) {
    return WalkResult(failure(++ops > kMaxOps || !isAllStatic(op) || isa<NativeCallOp>(op)));
  });
  return !result.wasInterrupted() && isMemoryEffectFree(loop) && loop.getNumResults() > 0;
}

static bool block(WhileOp loop, const Tuning &tuning) {
  OpResult largest = *llvm::max_element(
      loop->getResults(), [](Value a, Value b) { return countElements(a) < countElements(b); });
  for (auto [dim, count] : llvm::enumerate(Dims(getSizes(largest))))
    if (std::optional<Lanes> lanes =
            count > 1 ? Lanes::find(loop, largest.getResultNumber(), dim) : std::nullopt)
      if (int64_t size = lanes->chooseBlock(tuning); size < count) {
        lanes->divide(size);
        return true;
      }
  return false;
}

namespace {
struct BlockLanesPass : LoopPass<impl::BlockLanesPassBase<BlockLanesPass>> {
  using LoopPass::LoopPass;

  void runOnOperation() override {
    bool changed = false;
    for (WhileOp loop : getLoops())
      changed |= mayBeBlocked(loop) && block(loop, tuning);
    if (changed)
      tidy();
  }
};
} // namespace

std::unique_ptr<Pass> createBlockLanesPass(const Tuning &tuning) {
  return std::make_unique<BlockLanesPass>(tuning);
}

} // namespace tenon
