// Only a recurrence needs a loop. What depends on the trip alone can run before it, for all trips
// at once, and what only feeds its stacked outputs after it, from carries that it has saved.
#include "Core/Index/IndexMaps.h"
#include "Core/Ops/LoopMarks.h"
#include "Phases/Simplify/Loops/Batching.h"
#include "Phases/Simplify/Loops/Counting.h"
#include "Phases/Simplify/Loops/LoopPass.h"
#include "Phases/Simplify/Loops/Work.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_SPLITSCANSPASS
#include "Phases/Simplify/Loops/Passes.h.inc"

/// Fewer trips than this are no batch.
static constexpr int64_t kMinTrips = 4;
/// The instructions that set up a sum, and those that find a slice.
static constexpr double kSumOverhead = 12, kSliceOverhead = 2;
/// A loop hides some of its side work behind the latency of its recurrence.
static constexpr double kMargin = 1.25;
/// Saving less of a step than this does not repay another kernel and its memory.
static constexpr double kLeastShare = 1.0 / 32;
/// How many tensors of the largest size may pass between the parts.
static constexpr double kMaxPassed = 4;
/// Fusion takes a loop to read only a part of a longer batch, and computes that in the loop again.
static constexpr double kMaxHoistedTrips = 1 << 18;

using Values = LoopBuilder::Values;

static Value skipReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<stablehlo::ReshapeOp>())
    value = reshape.getOperand();
  return value;
}

namespace {

/// What a value of the body depends on.
enum class Pace { Fixed, ByTrip, Carried };

/// Decides what leaves a loop. Costs are instructions for each trip.
class Division {
public:
  Division(CountedLoop &counted, const Tuning &tuning)
      : outputs(counted.getStackedOutputs()), counted(counted), tuning(tuning),
        body(counted.loop.getBody().front()) {
    findPaces();
    isBackward = findDirection();
    findRecurrence();
    body.walk([&](Operation *op) { stepCost += countWork(op) / tuning.vectorLanes; });
  }

  /// Without `mayMove`, no work leaves.
  void decide(bool mayMove) {
    for (const StackedOutput &output : outputs)
      if (Value slice = getSlice(output);
          maySave(output) && (needed.contains(slice.getDefiningOp()) ||
                              (getPace(slice) == Pace::Carried && !isBatchable(slice))))
        saved.insert(slice);
    SmallVector<Value> staying;
    for (const StackedOutput &output : outputs) {
      Value slice = getSlice(output);
      if (saved.contains(slice) ? maySave(output) : mayMove && moveIfCheaper(slice)) {
        after.push_back(output);
      } else if (maySave(output)) {
        saved.insert(slice);
        after.push_back(output);
      } else {
        staying.push_back(output.update->getResult(0));
      }
    }
    need(staying);
    need(saved.getArrayRef());
    if (mayMove)
      hoistFromNeeded();
  }

  Pace getPace(Value value) const { return paces.lookup(value); }

  /// Whether the loop would gain more than the loss of its fills.
  bool changesAnything() const {
    return !moved.empty() || !hoisted.empty() || after.size() != saved.size();
  }

  /// The bytes for each trip of the largest tensor that only the division brings into being. Those
  /// that pass between the parts are in memory all at once, so many of them count as a larger one.
  double countExtraBytes() const {
    DenseSet<Value> results;
    for (const StackedOutput &output : after)
      results.insert(getSlice(output));
    auto getBytes = [&](Value value) { return results.contains(value) ? 0 : countBytes(value); };
    double most = 0, passed = 0;
    for (Operation *op : moved)
      if (!isView(op) && !isWalk(op) && !fusesIntoUser(op))
        for (Value result : op->getResults())
          most = std::max(most, getBytes(result));
    for (Value value : llvm::concat<const Value>(saved, hoisted)) {
      most = std::max(most, getBytes(value));
      passed += getBytes(value);
    }
    return std::max(most, passed / kMaxPassed);
  }

  /// Whether what stays in the loop can run on threads, and repays them.
  bool isWorthSharing() const {
    if (!isMap || counted.trips < tuning.tasks.enoughRows)
      return false;
    double work = 0;
    bool isLarge = false;
    for (Operation &outermost : body)
      if (needed.contains(&outermost))
        outermost.walk([&](Operation *op) {
          work += isa<WhileOp>(op) ? getThreadedWork(tuning) : countWork(op);
          // Each thread has its own tensors, and a large one has threads to itself anyway.
          isLarge |=
              !isAllStatic(op) || (!isWalk(op) && llvm::any_of(op->getResults(), [&](Value v) {
                return countBytes(v) > tuning.memory.nearCacheBytes;
              }));
        });
    return !isLarge && work * counted.trips >= getThreadedWork(tuning);
  }

  SmallVector<StackedOutput> outputs;
  /// The outputs that are formed after the loop.
  SmallVector<StackedOutput> after;
  /// The values that the loop stacks, and those that it loads instead of computing them.
  SetVector<Value> saved, hoisted;
  /// Whether the batch lists the trips from the last to the first.
  bool isBackward = false;

private:
  static Value getSlice(StackedOutput output) { return skipReshapes(output.update.getUpdate()); }

  /// Whether saving the output's slices is all that it takes. What is the same on each trip is
  /// never saved, since its readers expect it without a batch.
  bool maySave(const StackedOutput &output) const {
    return output.isWhole && output.walk.dim == 0 && output.walk.isBackward == isBackward &&
           getPace(getSlice(output)) != Pace::Fixed;
  }

  bool isWalk(Operation *op) const {
    return isa<DynamicSliceOp, DynamicUpdateSliceOp>(op) && counted.getWalk(op);
  }

  bool fusesIntoUser(Operation *op) const {
    auto users =
        llvm::filter_to_vector(op->getUsers(), [&](auto *in) { return moved.contains(in); });
    return isElementOp(op) && users.size() == 1 && !hoisted.contains(op->getResult(0)) &&
           (isElementOp(users[0]) || isa<ReduceOp>(users[0]));
  }

  bool isBatchable(Value value) const { return batchable.contains(value.getDefiningOp()); }

  void findPaces() {
    for (BlockArgument carry : body.getArguments())
      paces[carry] = counted.getProgression(carry) ? Pace::ByTrip : Pace::Carried;
    for (Operation &op : body.without_terminator()) {
      Pace pace = Pace::Fixed;
      for (Value operand : op.getOperands())
        pace = std::max(pace, getPace(operand));
      bool captures = false;
      visitUsedValuesDefinedAbove(op.getRegions(), [&](OpOperand *use) {
        captures |= !isDefinedOutside(use->get(), counted.loop);
      });
      if (!captures && (isa<IotaOp, stablehlo::ConstantOp>(op) ||
                        Batcher::canBatch(&op, [&](Value v) { return getPace(v) != Pace::Fixed; })))
        batchable.insert(&op);
      else
        pace = Pace::Carried;
      for (Value result : op.getResults())
        paces[result] = pace;
    }
  }

  bool findDirection() {
    if (!outputs.empty())
      return outputs.front().walk.isBackward;
    for (DynamicSliceOp slice : body.getOps<DynamicSliceOp>())
      if (std::optional<Walk> walk = counted.getWalk(slice))
        return walk->isBackward;
    return false;
  }

  void findRecurrence() {
    SmallVector<Value> roots;
    for (auto [carry, next] : llvm::zip(body.getArguments(), body.back().getOperands()))
      if (getPace(carry) == Pace::Carried &&
          !llvm::is_contained(llvm::map_range(outputs, [](auto &o) { return o.carry; }),
                              carry.getArgNumber()))
        roots.push_back(next);
    isMap = roots.empty();
    for (Operation &op : body.without_terminator())
      if (!isMemoryEffectFree(&op) || isa<NativeCallOp>(op)) {
        isMap = false;
        needed.insert(&op);
        llvm::append_range(roots, getInputs(&op));
      }
    need(roots);
  }

  static SetVector<Value> getInputs(Operation *op) {
    SetVector<Value> inputs(op->operand_begin(), op->operand_end());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
    return inputs;
  }

  void need(ArrayRef<Value> roots) {
    for (SmallVector<Value> pending(roots); !pending.empty();)
      if (Operation *op = pending.pop_back_val().getDefiningOp();
          op && op->getBlock() == &body && needed.insert(op).second)
        llvm::append_range(pending, getInputs(op));
  }

  double getLanes(Value value) const {
    return tuning.vectorLanes * 4.0 / std::max<int64_t>(4, getElementBytes(getElementType(value)));
  }

  /// In the loop a vector may be partly empty, and a product of few rows waits for its loads.
  double getCostInLoop(Operation *op) const {
    Value result = op->getResult(0);
    double elements = countElements(result), lanes = getLanes(result), work = countWork(op);
    if (isa<DynamicSliceOp, GatherOp>(op) && !isWalk(op))
      return kSliceOverhead + work / lanes;
    // The units for single integers are idle otherwise.
    if (isElementOp(op) && elements == 1 && isa<IntegerType>(getElementType(op->getOperand(0))))
      return work / 4;
    if (isElementOp(op))
      return work / elements *
             (elements <= tuning.scalars.maxSubvectorElements ? elements
                                                              : std::ceil(elements / lanes));
    if (!accumulates(op) && !isa<ScanOp, SortOp, DftOp>(op))
      return work / lanes;
    double loads = 0;
    for (Value operand : op->getOperands())
      loads += countElements(operand) / lanes;
    return std::min(work, kSumOverhead + work / lanes + loads);
  }

  /// The batch has full vectors, and threads where one trip had none.
  double getCostInBatch(Operation *op) const {
    double work = countWork(op);
    double cost = work / getLanes(op->getResult(0)) / (work < getThreadedWork(tuning) ? 2 : 1);
    return isa<DynamicSliceOp, GatherOp>(op) && !isWalk(op) ? cost + kSliceOverhead / 2 : cost;
  }

  /// Of one store or load of `value` for each trip.
  double getTraffic(Value value) const {
    const Tuning::Memory &memory = tuning.memory;
    double bytes = countBytes(value) * counted.trips;
    return countElements(value) / getLanes(value) *
           (bytes <= memory.nearCacheBytes ? memory.nearLoadCost : memory.farLoadCost);
  }
  double getCostOfPassing(Value value) const { return kSliceOverhead + 2 * getTraffic(value); }

  /// Of having `value` after the loop. What is reached twice counts twice, so this only chooses.
  double getPrice(Value value) {
    if (getPace(value) == Pace::Fixed || saved.contains(value) ||
        (getPace(value) == Pace::ByTrip && !value.getDefiningOp()))
      return 0;
    if (auto found = prices.find(value); found != prices.end())
      return found->second;
    double price = shouldSave(value) ? getCostOfPassing(value) : getPriceOfComputing(value);
    return prices[value] = price;
  }

  double getPriceOfComputing(Value value) {
    double price = getCostInBatch(value.getDefiningOp());
    for (Value operand : value.getDefiningOp()->getOperands())
      price += getPrice(operand);
    return price;
  }

  bool shouldSave(Value value) {
    return getPace(value) == Pace::Carried &&
           (!isBatchable(value) || (needed.contains(value.getDefiningOp()) &&
                                    getCostOfPassing(value) < getPriceOfComputing(value)));
  }

  bool repays(double ifStaying, double ifMoved) const {
    return ifStaying - kMargin * ifMoved > kLeastShare * stepCost;
  }

  bool moveIfCheaper(Value slice) {
    prices.clear();
    SetVector<Value> values;
    values.insert(slice);
    SmallVector<Value> saves;
    SetVector<Operation *> ops;
    double ifStaying = kSliceOverhead + getTraffic(slice), ifMoved = getTraffic(slice) / 2;
    for (size_t i = 0; i < values.size(); ++i) {
      Value value = values[i];
      Operation *op = value.getDefiningOp();
      if (getPace(value) == Pace::Fixed)
        continue;
      if (saved.contains(value)) {
        ifMoved += getTraffic(value) / 2;
      } else if (shouldSave(value)) {
        saves.push_back(value);
        ifMoved += getCostOfPassing(value);
      } else if (op && ops.insert(op)) {
        ifMoved += moved.contains(op) ? 0 : getCostInBatch(op);
        ifStaying += needed.contains(op) ? 0 : getCostInLoop(op);
        values.insert_range(op->getOperands());
      }
    }
    if (!repays(ifStaying, ifMoved) && !(isMap && getPace(slice) != Pace::Carried))
      return false;
    saved.insert_range(saves);
    moved.insert_range(ops);
    return true;
  }

  void hoistFromNeeded() {
    for (Operation &op : body)
      if (needed.contains(&op) &&
          (op.getNumResults() == 0 || getPace(op.getResult(0)) == Pace::Carried))
        for (Value input : getInputs(&op))
          hoistIfCheaper(input);
    for (Value next : body.back().getOperands())
      hoistIfCheaper(next);
  }

  void hoistIfCheaper(Value value) {
    Operation *op = value.getDefiningOp();
    if (!op || getPace(value) != Pace::ByTrip || counted.getProgression(value) ||
        !considered.insert(value).second)
      return;
    SetVector<Operation *> ops;
    double ifStaying = 0, ifMoved = getCostOfPassing(value);
    if (!isView(op))
      ops.insert(op);
    for (size_t i = 0; i < ops.size(); ++i) {
      ifStaying += getCostInLoop(ops[i]);
      ifMoved += moved.contains(ops[i]) ? 0 : getCostInBatch(ops[i]);
      for (Value operand : ops[i]->getOperands())
        if (getPace(operand) == Pace::ByTrip && !hoisted.contains(operand) &&
            !counted.getProgression(operand))
          ops.insert(operand.getDefiningOp());
    }
    if (repays(ifStaying, ifMoved)) {
      hoisted.insert(value);
      moved.insert_range(ops);
      return;
    }
    for (Value operand : op->getOperands())
      if (isView(op) || countBytes(operand) < countBytes(value))
        hoistIfCheaper(operand);
  }

  CountedLoop &counted;
  const Tuning &tuning;
  Block &body;
  DenseMap<Value, Pace> paces;
  DenseMap<Value, double> prices;
  /// `needed` stay in the loop, unless only hoisted values read them. `moved` run in the batch.
  DenseSet<Operation *> batchable, needed, moved;
  DenseSet<Value> considered;
  /// Whether no trip depends on another.
  bool isMap = false;
  double stepCost = 0;
};

/// Builds the three parts for some consecutive trips.
class Stretch {
public:
  /// They are `count` of the batch, from `begin` on.
  Stretch(OpBuilder &builder, CountedLoop &counted, const Division &division, Value begin,
          int64_t count)
      : builder(builder), counted(counted), division(division), loop(counted.loop),
        b(builder, loop, count), begin(begin), count(count) {}

  /// Takes and returns all the carries of the original loop.
  Values build(ValueRange carries) {
    for (Value value : division.hoisted)
      getBatch(value);
    Values inits(carries);
    for (Value value : division.saved)
      inits.push_back(b.zeros(getTensorType(b.getBatchedShape(value), getElementType(value))));
    Values results =
        b.loop(b.index(count), inits, [&](Value i, ValueRange values) { return step(i, values); });
    if (division.isWorthSharing())
      results.front().getDefiningOp()->setDiscardableAttr(kIndependentAttrName,
                                                          builder.getI64IntegerAttr(count));
    for (auto [value, stack] :
         llvm::zip_equal(division.saved, ArrayRef(results).drop_front(carries.size())))
      batches[value] = stack;
    results.truncate(carries.size());
    for (const StackedOutput &output : division.after)
      results[output.carry] = write(output, carries[output.carry]);
    return results;
  }

private:
  /// The values of a counter at `places` in the whole batch.
  Value getCounterAt(Value counter, Value places) {
    Progression values = *counted.getProgression(counter);
    if (division.isBackward)
      values = {values.at(counted.trips - 1), -values.step};
    return b.convert(b.with<AddOp>(b.with<MulOp>(places, values.step), values.first),
                     getElementType(counter));
  }

  Values step(Value i, ValueRange carries) {
    Block &body = loop.getBody().front();
    Value place = division.isBackward ? b.sub(b.index(count - 1), i) : i;
    IRMapping values;
    for (auto [argument, carry] : llvm::zip(body.getArguments(), carries))
      values.map(argument, division.getPace(argument) == Pace::ByTrip
                               ? getCounterAt(argument, b.add(place, begin))
                               : carry);
    for (Operation &op : body.without_terminator()) {
      builder.clone(op, values);
      for (Value result : op.getResults())
        if (division.hoisted.contains(result))
          values.map(result, b.load(batches.at(result), place));
    }
    Values next;
    for (Value value : body.back().getOperands())
      next.push_back(values.lookupOrDefault(value));
    for (Value value : division.saved) {
      Value stack = b.store(carries[next.size()], values.lookupOrDefault(value), place);
      next.push_back(count > 1 ? markOverwriting(stack) : stack);
    }
    return next;
  }

  /// The corner of the box that these trips' windows fill.
  Values getStarts(const Walk &walk) {
    Values starts = llvm::map_to_vector<6>(walk.starts, [&](int64_t at) { return b.index(at); });
    Value offset = walk.isBackward == division.isBackward
                       ? begin
                       : b.sub(b.index(counted.trips - count), begin);
    starts[walk.dim] = b.add(starts[walk.dim], offset);
    return starts;
  }

  Value read(DynamicSliceOp op, const Walk &walk) {
    Dims sizes(op.getSliceSizes());
    sizes[walk.dim] = count;
    Value box = b.dynamicSlice(getBatch(op.getOperand()), getStarts(walk), sizes);
    if (walk.isBackward != division.isBackward)
      box = b.reverse(box, walk.dim);
    return b.reshape(b.moveDim(box, walk.dim, 0), b.getBatchedShape(op));
  }

  Value write(StackedOutput output, Value buffer) {
    Value slice = output.update.getUpdate();
    Extents shape = b.getBatchedShape(slice);
    shape.erase(shape.begin() + 1 + output.walk.dim);
    Value box = b.moveDim(b.reshape(b.spread(getBatch(slice), slice), shape), 0, output.walk.dim);
    if (output.walk.isBackward != division.isBackward)
      box = b.reverse(box, output.walk.dim);
    Value updated = b.dynamicUpdateSlice(buffer, box, getStarts(output.walk));
    return output.isWhole && count < counted.trips ? markOverwriting(updated) : updated;
  }

  /// `value` on all these trips, which has no batch if it is the same on each.
  Value getBatch(Value value) {
    if (Value known = isDefinedOutside(value, loop) ? value : batches.lookup(value))
      return known;
    Operation *op = value.getDefiningOp();
    if (!op) {
      Value places = b.iota(b.getShape(count), builder.getI64Type(), 0);
      return batches[value] =
                 getCounterAt(value, b.add(places, b.broadcast(begin, b.getShape(count))));
    }
    if (auto slice = dyn_cast<DynamicSliceOp>(op);
        slice && division.getPace(slice.getOperand()) == Pace::Fixed)
      if (std::optional<Walk> walk = counted.getWalk(op)) {
        Value slices = read(slice, *walk);
        return batches[value] = slices;
      }
    Values operands =
        llvm::map_to_vector<6>(op->getOperands(), [&](Value v) { return getBatch(v); });
    Values results;
    if (division.getPace(value) == Pace::Fixed) {
      Operation *copy = builder.clone(*op);
      copy->setOperands(operands);
      results = copy->getResults();
    } else {
      results = b.batch(op, operands);
    }
    for (auto [original, result] : llvm::zip_equal(op->getResults(), results))
      batches.try_emplace(original, result);
    return batches.at(value);
  }

  OpBuilder &builder;
  CountedLoop &counted;
  const Division &division;
  WhileOp loop;
  Batcher b;
  Value begin;
  int64_t count;
  DenseMap<Value, Value> batches;
};

} // namespace

/// The trips of a stretch: at most `most`, and if possible such that none are left over.
static int64_t chooseStretch(int64_t trips, int64_t most) {
  int64_t fewest = llvm::divideCeilSigned(trips, most);
  for (int64_t stretches = fewest; stretches <= 2 * fewest; ++stretches)
    if (trips % stretches == 0)
      return trips / stretches;
  return most;
}

static void rebuild(CountedLoop &counted, const Division &division, int64_t length) {
  WhileOp loop = counted.loop;
  OpBuilder builder(loop);
  LoopBuilder b(builder, loop);
  auto build = [&](Value tripsBefore, int64_t count, ValueRange carries) {
    Value begin =
        division.isBackward ? b.sub(b.index(counted.trips - count), tripsBefore) : tripsBefore;
    OpBuilder::InsertPoint here = builder.saveInsertionPoint();
    Stretch stretch(builder, counted, division, begin, count);
    builder.restoreInsertionPoint(here);
    return stretch.build(carries);
  };
  Values results = b.loop(counted.trips / length, loop->getOperands(), [&](Value i, ValueRange in) {
    return build(b.with<MulOp>(i, length), length, in);
  });
  if (int64_t rest = counted.trips % length)
    results = build(b.index(counted.trips - rest), rest, results);
  for (auto [result, carry] : llvm::zip_equal(results, loop.getBody().getArguments()))
    if (std::optional<Progression> values = counted.getProgression(carry))
      result = b.scalar(getElementType(carry), values->at(counted.trips));
  loop->replaceAllUsesWith(results);
  loop->erase();
}

/// Returns whether it has left anything to tidy.
static bool split(CountedLoop &counted, const Tuning &tuning) {
  WhileOp loop = counted.loop;
  OpBuilder builder(loop);
  TensorBuilder b(builder, loop);
  std::optional<Division> division(std::in_place, counted, tuning);
  for (const StackedOutput &output : division->outputs)
    if (output.isWhole) {
      loop->setOperand(output.carry, b.zeros(loop->getOperand(output.carry).getType()));
      markOverwriting(output.update->getResult(0));
    }
  division->decide(/*mayMove=*/counted.trips >= kMinTrips);
  // What the parts pass each other stays in the cache, so a loop still bounds the memory in use.
  double most = tuning.memory.farCacheBytes / 2 / std::max(division->countExtraBytes(), 1.0);
  if (most < std::min(kMinTrips, counted.trips))
    division.emplace(counted, tuning).decide(/*mayMove=*/false);
  if (!division->hoisted.empty())
    most = std::min(most, kMaxHoistedTrips);
  if (!division->changesAnything() && !division->isWorthSharing())
    return false;
  bool isWhole = most < kMinTrips || most >= counted.trips || division->countExtraBytes() == 0;
  rebuild(counted, *division, isWhole ? counted.trips : chooseStretch(counted.trips, most));
  return true;
}

namespace {
struct SplitScansPass : LoopPass<impl::SplitScansPassBase<SplitScansPass>> {
  using LoopPass::LoopPass;

  void runOnOperation() override {
    // An inner loop that vanishes lets the outer one follow.
    while (splitInnermost())
      tidy();
    getOperation().walk([&](WhileOp loop) { loop->removeDiscardableAttr(kDone); });
  }

  /// Takes the loops that have none inside them left to do. Returns whether any changed.
  bool splitInnermost() {
    bool changed = false;
    DenseSet<Operation *> waiting;
    SmallVector<WhileOp> loops = getLoops();
    for (WhileOp loop : llvm::reverse(loops)) {
      if (loop->hasAttr(kDone) || waiting.contains(loop))
        continue;
      Operation *parent = loop->getParentOp();
      Block *block = loop->getBlock();
      Operation *previous = loop->getPrevNode(), *next = loop->getNextNode();
      loop->setDiscardableAttr(kDone, UnitAttr::get(&getContext()));
      std::optional<CountedLoop> counted = CountedLoop::of(loop);
      if (!counted || counted->trips < 2 || !isAllStatic(loop) || !split(*counted, tuning))
        continue;
      changed = true;
      for (Operation *op = previous ? previous->getNextNode() : &block->front(); op != next;
           op = op->getNextNode())
        op->walk(
            [&](WhileOp made) { made->setDiscardableAttr(kDone, UnitAttr::get(&getContext())); });
      for (; parent; parent = parent->getParentOp())
        waiting.insert(parent);
    }
    return changed;
  }

  static constexpr StringLiteral kDone = "tenon.split";
};
} // namespace

std::unique_ptr<Pass> createSplitScansPass(const Tuning &tuning) {
  return std::make_unique<SplitScansPass>(tuning);
}

} // namespace tenon
