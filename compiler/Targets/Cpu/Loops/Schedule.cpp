// Chooses a nest's loops and its vector axis from a dry run of its body.
#include "Targets/Cpu/Loops/Schedule.h"

#include "Codegen/Kernel/Choices.h"
#include "Codegen/Kernel/Shuffles.h"
#include "Core/Ops/Invariant.h"
#include "Core/Ops/Reducers.h"
#include "Dialect/Tenon/Extents.h"
#include "Targets/Cpu/Loops/Extremes.h"
#include "Targets/Cpu/Loops/Vectors.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/bit.h"

#include <numeric>

using namespace mlir;
using namespace tenon;

/// Loops this short are unrolled inside the vector loop, up to so many copies of the body.
static constexpr int64_t kMaxUnrolledExtent = 4, kMaxCopies = 8;
/// The side of the smallest square that is transposed in registers.
static constexpr int64_t kMinSquare = 4;
/// A body with few instructions gets more copies, up to so many of both.
static constexpr int64_t kMaxShortCopies = 16;
static constexpr double kMaxUnrolledInstructions = 320;
/// The instructions for a shuffle, and for each lane of an access that goes lane by lane.
static constexpr double kShuffleCost = 1, kLaneCost = 2;
/// Addresses that repeat their pattern after no more points than this are shuffled loads.
static constexpr int64_t kMaxPeriod = kSlowQuotientSteps;
/// A step of more instructions than the first takes one register of points. One of no more than
/// the second takes four if it accumulates, and any other step two.
static constexpr double kLongStep = 40, kShortStep = 16;
/// A longer step, up to the first number, takes more registers again if it has so many instructions
/// for each access, and the nest is worth so many tasks.
static constexpr double kMaxInterleavedStep = 448, kArithmeticPerAccess = 8;
static constexpr int64_t kMuchWork = 8;
/// No cache keeps so many bytes of operands and results, so results of half that are streamed.
static constexpr double kStreamedTraffic = 32 << 20;
/// A window of this many terms is a loop, which is short if it makes no more accesses than this.
static constexpr double kLongWindow = 32, kFewAccesses = 3;

// Why no loop gets vectors.
static constexpr Reason kPlainCode{Reason::Vectors, "plain-code", "-O0 makes scalar code"};
static constexpr Reason kInOrder{
    Reason::Vectors, "in-order",
    "each step may depend on the one before, and no other dimension suits vectors"};
static constexpr Reason kOrderedReducer{
    Reason::Vectors, "ordered-reducer",
    "the reducer is not one that may be reordered, as a sum, product, minimum or maximum may"};
static constexpr Reason kBranches{
    Reason::Vectors, "branches",
    "each element has a test of its own, such as whether an update is in bounds"};
static constexpr Reason kNoGain{
    Reason::Vectors, "no-gain",
    "the loops are too short, or their elements too scattered, for vectors to gain"};

// Why the vector loop is not cut where a pad or concatenate changes its source.
static constexpr Reason kIrregularChoice{Reason::Cuts, "irregular-bounds",
                                         "a pad, concatenate or window changes its source at "
                                         "irregular places, as after a gather or a reshape"};

Indices Schedule::getIndex(ArrayRef<Index> counters) const {
  Indices positions(runs.size()), index;
  for (auto [loop, counter] : llvm::zip_equal(loops, counters))
    positions[loop.run] = positions[loop.run] + (loop.origin.value_or(0) + counter) * loop.stride;
  for (auto [run, position] : llvm::zip_equal(runs, positions))
    llvm::append_range(index, delinearize(position, run));
  return index;
}

int64_t tenon::countTasks(double instructions) {
  // A few microseconds: waking another core costs about one.
  constexpr double kInstructionsPerTask = 16384;
  return llvm::bit_floor(
      uint64_t(std::clamp(instructions / kInstructionsPerTask, 1.0, contraction::kMaxTasks)));
}

/// What `index` is along `counter`, away from the edges at which it is clamped.
static Index dropClamps(const Index &index, const Index &counter) {
  Index result = index.getConstantTerm();
  for (auto [atom, factor] : index.getTerms()) {
    Index term(atom);
    if (!atom->operands.empty() && term.dependsOn(counter) && atom->kind != Atom::Lookup &&
        atom->kind != Atom::Product && !atom->operands[1].dependsOn(counter)) {
      term = dropClamps(atom->operands[0], counter);
      if (atom->kind == Atom::Quotient)
        term = floorDiv(term, atom->operands[1]);
    }
    result = result + term * factor;
  }
  return result;
}

static std::optional<int64_t> getTypicalStride(const Index &offset, const Index &counter) {
  Index typical = dropClamps(offset, counter);
  while (const Atom *quotient = findSlowQuotient(typical, counter))
    typical = typical.substitute(Index(quotient), 0);
  return typical.getStride(counter);
}

/// After how many steps of `counter` the quotients in `index` repeat their pattern, if soon.
static std::optional<int64_t> getPeriod(const Index &index, const Index &counter) {
  int64_t period = 1;
  Index typical = dropClamps(index, counter);
  for (auto [atom, factor] : typical.getTerms()) {
    if (Index(atom).getStride(counter))
      continue;
    std::optional<int64_t> divisor =
        atom->kind == Atom::Quotient ? atom->operands[1].getConstant() : std::nullopt;
    std::optional<int64_t> stride = divisor ? atom->operands[0].getStride(counter) : std::nullopt;
    if (!stride || *divisor > kMaxPeriod ||
        !mod(atom->operands[0] - counter * *stride, *divisor).getConstant())
      return std::nullopt;
    period = std::lcm(period, *divisor / std::gcd(*divisor, *stride));
  }
  return period <= kMaxPeriod ? std::optional(period) : std::nullopt;
}

namespace {
class Scheduler {
public:
  Scheduler(Evaluator &b, const Stage &stage, const Nest &nest) : b(b), stage(stage), nest(nest) {}

  Schedule run() {
    startWithDimensions();
    retrace();
    schedule.cost = estimateCost(std::nullopt);
    if (stage.optimize) {
      while (splitAtQuotient())
        retrace();
      while (mergeNeighbours())
        retrace();
      for (unsigned number = schedule.loops.size(); number-- > 1;)
        mergeRuns(number);
      chooseVectorLoop();
      chooseInnerLoops();
      // Tiles save trips to memory, which count for more than the instructions that merging saves.
      if (!schedule.tiledLoop) {
        mergeShortLoop();
        chooseInnerLoops();
      }
    } else {
      schedule.whyScalar = &kPlainCode;
    }
    arrangeLoops();
    if (schedule.vectorLoop) {
      findCuts();
      chooseWidth();
      measureTraffic();
    }
    return schedule;
  }

private:
  using Loop = Schedule::Loop;

  void startWithDimensions() {
    ArrayRef<Index> shape = nest.shape;
    size_t rowRank = stage.rows ? ensure(getRowRank(shape, stage.rows->total), b.getLoc(),
                                         "whole rows in a row kernel")
                                : 0;
    for (size_t begin = 0, end; begin < shape.size(); begin = end) {
      end = std::max(begin + 1, rowRank);
      while (end < shape.size() && shape[end].getConstant())
        ++end;
      unsigned run = schedule.runs.size();
      schedule.runs.emplace_back(shape.slice(begin, end - begin));
      for (size_t dim = begin; dim < end; ++dim) {
        if (dim + 1 < rowRank)
          continue;
        int64_t stride = *product(shape.slice(dim + 1, end - dim - 1)).getConstant();
        if (dim + 1 == rowRank)
          schedule.loops.push_back({stage.rows->end - stage.rows->begin, Role::Parallel, run,
                                    stride, stage.rows->begin});
        else if (shape[dim] != 1)
          schedule.loops.push_back({shape[dim], nest.roles[dim], run, stride});
      }
    }
  }

  void retrace() {
    counters.clear();
    for (const Loop &loop : schedule.loops)
      counters.push_back(b.indices.counter(loop.extent));
    Indices index = schedule.getIndex(counters);
    trace.emplace(b.indices, [&](Value tensor) { return b.isBound(tensor); });
    nest.trace(*trace, index);
    if (nest.reductions.empty())
      return;
    for (stablehlo::ReduceOp reduction : nest.reductions) {
      for (Value input : reduction.getInputs())
        trace->read(input, index);
      trace->apply(reduction.getBody());
      for (Value result : reduction.getResults())
        trace->define(result, nest.keep(index));
    }
    trace->repeats = 1 / countTerms();
    stage.traceOutputs(b, *trace, nest.keep(nest.shape), nest.keep(index));
  }

  double countTerms() const {
    return estimate(product(nest.shape)) / estimate(product(nest.keep(nest.shape)));
  }

  /// Where a reshape divides a counter, two loops make the division unnecessary.
  bool splitAtQuotient() {
    std::optional<std::pair<unsigned, int64_t>> split;
    auto consider = [&](const Atom &atom) {
      std::optional<int64_t> divisor =
          atom.kind == Atom::Quotient ? atom.operands[1].getConstant() : std::nullopt;
      if (!divisor || split)
        return;
      for (auto [number, loop] : llvm::enumerate(schedule.loops)) {
        int64_t extent = loop.extent.getConstant().value_or(0);
        int64_t stride = atom.operands[0].getStride(counters[number]).value_or(0);
        if (loop.origin || stride <= 0 || *divisor % stride != 0)
          continue;
        int64_t inner = *divisor / stride;
        if (inner > 1 && inner < extent && extent % inner == 0)
          split = {number, inner};
      }
    };
    for (const Index &index : trace->computed)
      index.walk(consider);
    if (!split)
      return false;
    auto [number, inner] = *split;
    Loop outer = schedule.loops[number];
    outer.extent = floorDiv(outer.extent, inner);
    outer.stride *= inner;
    schedule.loops[number].extent = inner;
    schedule.loops.insert(schedule.loops.begin() + number, outer);
    return true;
  }

  /// Two loops become one where everything that is computed continues from one into the other.
  bool mergeNeighbours() {
    for (unsigned number = 1; number < schedule.loops.size(); ++number) {
      Loop &outer = schedule.loops[number - 1], &inner = schedule.loops[number];
      if (outer.origin || outer.run != inner.run || outer.role != inner.role)
        continue;
      auto continues = [&](const Index &index) {
        std::optional<int64_t> slow = index.getStride(counters[number - 1]);
        std::optional<int64_t> fast = index.getStride(counters[number]);
        return slow && fast && inner.extent * *fast == *slow;
      };
      if (!llvm::all_of(trace->computed, continues))
        continue;
      inner.extent = inner.extent * outer.extent;
      schedule.loops.erase(&outer);
      return true;
    }
    return false;
  }

  /// The same where loop `number` begins a run, and so has a run-time extent. Strides then are not
  /// constants, so this tries the merge, and undoes it if that brings in a division.
  void mergeRuns(unsigned number) {
    Loop outer = schedule.loops[number - 1], &inner = schedule.loops[number];
    if (outer.origin || outer.run == inner.run || outer.role != inner.role ||
        outer.role == Role::Ordered || outer.extent != product(schedule.runs[outer.run]))
      return;
    Schedule before = schedule;
    Indices &run = schedule.runs[inner.run];
    run.insert(run.begin(), before.runs[outer.run].begin(), before.runs[outer.run].end());
    schedule.runs[outer.run].clear();
    inner.extent = inner.extent * outer.extent;
    schedule.loops.erase(schedule.loops.begin() + number - 1);
    retrace();
    auto isLinear = [&](const Index &index) {
      return index.getStride(counters[number - 1]).has_value();
    };
    if (llvm::all_of(trace->computed, isLinear))
      return;
    schedule = before;
    retrace();
  }

  int64_t countCopies(ArrayRef<unsigned> loops) const {
    int64_t count = 1;
    for (unsigned loop : loops)
      count *= *schedule.loops[loop].extent.getConstant();
    return count;
  }

  /// The instructions in the code of one point, however rarely they run.
  double countCode() const {
    double instructions = trace->cost;
    for (const Trace::Access &access : trace->accesses)
      instructions += access.repeats;
    return instructions;
  }

  /// The short loops that become straight code if vectors run along `vector`: those inside it, and
  /// one outside that takes an access through the components which lie between its lanes.
  SmallVector<unsigned> findUnrolled(unsigned vector) const {
    SmallVector<unsigned> unrolled;
    int64_t lanes = trace->getLanes(b.target.vectorBytes);
    auto tryToUnroll = [&](unsigned number) {
      const Loop &loop = schedule.loops[number];
      int64_t extent = loop.extent.getConstant().value_or(INT32_MAX);
      int64_t count = countCopies(unrolled) * extent;
      // Each copy takes only its own source of a concatenate along the loop.
      double code = isCutAlong(number) ? countCode() + extent * (countCode() - countSpared())
                                       : extent * countCode();
      bool fits = (extent <= kMaxUnrolledExtent && count <= kMaxCopies) ||
                  (count <= std::min(kMaxShortCopies, 2 * lanes) &&
                   code * countCopies(unrolled) <= kMaxUnrolledInstructions);
      if (loop.role == Role::Ordered || !fits)
        return false;
      unrolled.insert(unrolled.begin(), number);
      return true;
    };
    unsigned end = schedule.loops.size();
    while (end - 1 > vector && tryToUnroll(end - 1))
      --end;
    for (unsigned number : llvm::reverse(llvm::seq(vector))) {
      const Loop &loop = schedule.loops[number];
      auto isBetweenLanes = [&](const Trace::Access &access) {
        int64_t step = getTypicalStride(access.place.offset, counters[number]).value_or(0);
        int64_t stride = getTypicalStride(access.place.offset, counters[vector]).value_or(0);
        return step != 0 && std::abs(step) < std::abs(stride) &&
               isShuffledStride(b.target, stride, getElementTypeOrSelf(access.place.tensor), lanes);
      };
      if (nest.onlyStores && loop.role == Role::Parallel && !loop.origin &&
          llvm::any_of(trace->accesses, isBetweenLanes))
        tryToUnroll(number);
    }
    return unrolled;
  }

  bool isCutAlong(unsigned loop) const {
    return llvm::any_of(trace->choices,
                        [&](const Index &choice) { return choice.dependsOn(counters[loop]); });
  }

  double countSpared() const {
    double spared = trace->spared;
    for (const Trace::Access &access : trace->accesses)
      spared += access.repeats * (1 - access.share);
    return spared;
  }

  /// The instructions for one vector of `access` along `loop`. Nothing if it goes lane by lane.
  std::optional<double> estimateAccess(const Trace::Access &access, unsigned loop,
                                       ArrayRef<unsigned> unrolled, int64_t lanes) const {
    const Index &offset = access.place.offset, &counter = counters[loop];
    std::optional<int64_t> stride = getTypicalStride(offset, counter);
    if (!stride) {
      std::optional<int64_t> period = getPeriod(offset, counter);
      if (access.isWrite || !period || schedule.loops[loop].role != Role::Parallel)
        return std::nullopt;
      // The elements of one period, and the first of the next, must lie close together.
      Index typical = dropClamps(offset, counter), first = typical.substitute(counter, 0);
      int64_t reach = 0;
      for (int64_t step : llvm::seq_inclusive<int64_t>(1, *period))
        reach = std::max(
            reach,
            std::abs(
                (typical.substitute(counter, step) - first).getConstant().value_or(INT32_MAX)));
      if (reach > 2 * *period)
        return std::nullopt;
      return (1 + kShuffleCost) * (reach > *period ? 2 : 1);
    }
    int64_t count = std::abs(*stride);
    if (count <= 1)
      return 1;
    // The copies that take their turn at the elements between two lanes.
    int64_t sharers = 1;
    for (unsigned other : unrolled)
      if (int64_t step = getTypicalStride(offset, counters[other]).value_or(0);
          step != 0 && std::abs(step) < count)
        sharers *= countCopies(other);
    double together = 1 + kShuffleCost * countShuffles(count);
    if (access.isWrite)
      return nest.onlyStores && sharers == *stride ? std::optional(together) : std::nullopt;
    if (!isShuffledStride(b.target, count, getElementTypeOrSelf(access.place.tensor), lanes))
      return std::nullopt;
    auto isSibling = [&](const Trace::Access &other) {
      std::optional<int64_t> distance = (other.place.offset - offset).getConstant();
      return other.place.tensor == access.place.tensor && distance && std::abs(*distance) < count;
    };
    sharers *= llvm::count_if(trace->accesses, isSibling) * std::max(int64_t(access.repeats), 1L);
    return std::max(together, (count + kShuffleCost * (count - 1)) / sharers);
  }

  /// Instructions per point with vectors along `loop`: those of one step, shared by its lanes, and
  /// for a reduced loop those that combine the lanes at the end.
  double estimateCost(std::optional<unsigned> loop) const {
    double extent = loop ? estimate(schedule.loops[*loop].extent) : 1;
    double lanes = std::min<double>(extent, trace->getLanes(b.target.vectorBytes));
    SmallVector<unsigned> unrolled = loop ? findUnrolled(*loop) : SmallVector<unsigned>();
    // Each source of a concatenate along the vectors has one that it shares with the next.
    double straddling = loop && isCutAlong(*loop) ? lanes / extent : 0;
    double cost = trace->cost - trace->spared * (1 - straddling) + 1;
    for (const Trace::Access &access : trace->accesses) {
      double each =
          loop ? estimateAccess(access, *loop, unrolled, int64_t(lanes)).value_or(kLaneCost * lanes)
               : 1;
      cost += each * access.repeats * std::min(access.share + straddling, 1.0);
    }
    cost *= std::ceil(extent / lanes) / extent;
    if (loop && schedule.loops[*loop].role == Role::Reduced)
      cost += lanes * nest.reductions.size() / countTerms();
    return cost;
  }

  /// Null if vectors may run along `loop`.
  const Reason *findObstacle(unsigned loop) const {
    auto reassociates = [](stablehlo::ReduceOp op) { return Reducer(op.getBody()).mayReorder(); };
    Role role = schedule.loops[loop].role;
    if (role == Role::Ordered)
      return &kInOrder;
    if (role == Role::Reduced && !llvm::all_of(nest.reductions, reassociates))
      return &kOrderedReducer;
    auto varies = [&](const Index &condition) { return condition.dependsOn(counters[loop]); };
    return llvm::any_of(trace->branches, varies) ? &kBranches : nullptr;
  }

  void chooseVectorLoop() {
    if (!nest.mayVectorize)
      return;
    // The longest loop had the most to gain, so its reason is the one to give.
    const Reason *reason = &kNoGain;
    double longest = 0;
    for (unsigned loop : llvm::reverse(llvm::seq<unsigned>(schedule.loops.size()))) {
      const Reason *obstacle = findObstacle(loop);
      double cost = obstacle ? schedule.cost : estimateCost(loop);
      if (cost < schedule.cost || (!obstacle && nest.prefersVectors && !schedule.vectorLoop)) {
        schedule.cost = cost;
        schedule.vectorLoop = loop;
      }
      if (double extent = estimate(schedule.loops[loop].extent); extent > longest) {
        longest = extent;
        reason = obstacle ? obstacle : &kNoGain;
      }
    }
    schedule.whyScalar = schedule.vectorLoop ? nullptr : reason;
  }

  /// A short last loop may do better as part of the one around it: what does not continue from one
  /// into the other has the same pattern in each vector.
  void mergeShortLoop() {
    if (schedule.loops.size() < 2 || !nest.onlyStores || !nest.reductions.empty() ||
        nest.prefersVectors)
      return;
    unsigned merged = schedule.loops.size() - 2;
    Loop outer = schedule.loops[merged], inner = schedule.loops.back();
    if (inner.extent.getConstant().value_or(INT32_MAX) > kMaxShortCopies || outer.origin ||
        outer.run != inner.run || isCutAlong(merged) || isCutAlong(merged + 1))
      return;
    Schedule before = schedule;
    schedule.loops.pop_back();
    schedule.loops.back() = {outer.extent * inner.extent, Role::Parallel, inner.run, inner.stride};
    retrace();
    if (double cost = estimateCost(merged); cost < schedule.cost) {
      schedule.cost = cost;
      schedule.vectorLoop = merged;
      schedule.whyScalar = nullptr;
      return;
    }
    schedule = before;
    retrace();
  }

  void measureTraffic() {
    double read = 0, written = 0;
    SetVector<Value> tensors;
    for (const Trace::Access &access : trace->accesses)
      if (tensors.insert(access.place.tensor))
        (access.isWrite ? written : read) +=
            std::min(estimate(b.indices.sizeOf(access.place.tensor)),
                     estimate(product(nest.shape))) *
            getElementBytes(getElementTypeOrSelf(access.place.tensor));
    schedule.traffic = read + written;
    // Run-time sizes may be tiny, and what is updated in place has just been brought to the cache.
    bool mayStream = product(nest.shape).getConstant() && !stage.isInPlace && !stage.rows;
    schedule.streams = mayStream && nest.onlyStores && !b.target.isAArch64() &&
                       written >= kStreamedTraffic / 2 && schedule.traffic >= kStreamedTraffic;
  }

  void chooseInnerLoops() {
    size_t count = schedule.loops.size();
    // Scalar code gains by unrolling where each copy then knows its source.
    if (schedule.vectorLoop)
      schedule.unrolled = findUnrolled(*schedule.vectorLoop);
    else if (count > 1 && nest.onlyStores && nest.reductions.empty() && isCutAlong(count - 1))
      schedule.unrolled = findUnrolled(count - 2);
    copies = countCopies(schedule.unrolled);
    chooseTiledLoop();
  }

  void chooseTiledLoop() {
    auto isParallel = [](const Loop &loop) { return loop.role == Role::Parallel; };
    if (!schedule.vectorLoop || !llvm::all_of(schedule.loops, isParallel) ||
        !nest.reductions.empty() ||
        estimate(schedule.loops[*schedule.vectorLoop].extent) < Schedule::kTile)
      return;
    auto isOnce = [](const Trace::Access &access) { return access.repeats == 1; };
    bool mayTranspose = nest.onlyStores && copies == 1 && trace->choices.empty() &&
                        llvm::all_of(trace->accesses, isOnce) &&
                        Schedule::kTile * countCode() <= kMaxUnrolledInstructions;
    for (const Trace::Access &access : trace->accesses) {
      auto getStride = [&](unsigned loop) {
        const Index &offset = access.place.offset, &counter = counters[loop];
        if (std::optional<int64_t> stride = getTypicalStride(offset, counter))
          return double(std::abs(*stride));
        Index step = offset.substitute(counter, counter + 1) - offset;
        return step.dependsOn(counter) ? 0 : estimate(step);
      };
      if (getStride(*schedule.vectorLoop) < Schedule::kTile)
        continue;
      // Narrower squares repay only the loads that they save.
      double least =
          mayTranspose && !access.isWrite && trace->cost == 0 ? kMinSquare : Schedule::kTile;
      for (auto [number, loop] : llvm::enumerate(schedule.loops))
        if (getStride(number) == 1 && estimate(loop.extent) >= least &&
            !llvm::is_contained(schedule.unrolled, number))
          schedule.tiledLoop = number;
    }
    schedule.transposes = schedule.tiledLoop && mayTranspose;
  }

  void arrangeLoops() {
    for (unsigned loop : llvm::seq<unsigned>(schedule.loops.size()))
      if (!llvm::is_contained(schedule.unrolled, loop))
        schedule.order.push_back(loop);
    llvm::sort(schedule.order, [&](unsigned x, unsigned y) {
      auto key = [&](unsigned loop) {
        return std::tuple(schedule.loops[loop].role == Role::Reduced, loop == schedule.vectorLoop,
                          loop == schedule.tiledLoop, loop);
      };
      return key(x) < key(y);
    });
  }

  /// Between the least and the greatest place at which a choice can change, each vector tests it.
  void findCuts() {
    // Each cut adds code, which is wasted if that stretch is most of the loop.
    constexpr double kNarrowSpread = 64;
    const Index &counter = counters[*schedule.vectorLoop];
    for (const Index &choice : trace->choices) {
      Index typical = dropClamps(choice, counter);
      std::optional<int64_t> stride = typical.getStride(counter);
      if (!getTypicalStride(choice, counter) && !getPeriod(choice, counter))
        schedule.whyUncut = &kIrregularChoice;
      if (stride.value_or(0) == 0)
        continue;
      Interval range = (typical - counter * *stride).getRange();
      double spread = (double(range.max) - double(range.min)) / std::abs(*stride);
      if (spread >
          std::max(kNarrowSpread, estimate(schedule.loops[*schedule.vectorLoop].extent) / 2))
        continue;
      for (int64_t bound : {range.min, range.max})
        schedule.cuts.push_back(*stride > 0 ? llvm::divideCeilSigned(-bound, *stride)
                                            : llvm::divideFloorSigned(bound, -*stride) + 1);
    }
  }

  /// How many times more lanes than usual a register has, if all that is moved is narrow and
  /// nothing is computed in floats.
  int64_t getNarrowness() const {
    constexpr int64_t kUsualBytes = 4;
    int64_t bytes = 1;
    auto comparesKeys = [&](stablehlo::ReduceOp op) {
      return ExtremeKeys::of(op, b.target) &&
             b.locate(op.getInputs().front(), schedule.getIndex(counters));
    };
    bool onlyMoves = trace->cost == 0 ||
                     (!nest.reductions.empty() && llvm::all_of(nest.reductions, comparesKeys));
    for (const Trace::Access &access : trace->accesses) {
      Type element = getElementTypeOrSelf(access.place.tensor);
      if (!element.isInteger() && !onlyMoves)
        return 1;
      bytes = std::max(bytes, getElementBytes(element));
    }
    return std::max<int64_t>(kUsualBytes / bytes, 1);
  }

  void chooseWidth() {
    const Loop &loop = schedule.loops[*schedule.vectorLoop];
    int64_t lanes = trace->getLanes(b.target.vectorBytes);
    int64_t accumulators = 0;
    for (stablehlo::ReduceOp reduction : nest.reductions)
      accumulators += reduction.getNumResults() * copies;

    // A short body is bound by the loop's overhead, or by the latency of its accumulators.
    double instructions = schedule.cost * lanes * copies;
    int64_t registers = instructions > kLongStep                         ? 1
                        : instructions > kShortStep || accumulators == 0 ? 2
                                                                         : 4;
    // So is long arithmetic, until one step has enough to do; more code needs enough work.
    auto isNarrowFloat = [](const Trace::Access &access) {
      Type element = getElementTypeOrSelf(access.place.tensor);
      return isa<FloatType>(element) && element.getIntOrFloatBitWidth() < 32;
    };
    int64_t tasks = stage.isRepeated ? 2 * kMuchWork
                                     : countTasks(schedule.cost * estimate(product(nest.shape)));
    if (instructions > kShortStep && instructions <= kMaxInterleavedStep && tasks >= kMuchWork &&
        (trace->cost >= kArithmeticPerAccess * trace->accesses.size() ||
         llvm::any_of(trace->accesses, isNarrowFloat)))
      registers = instructions <= kMaxInterleavedStep / 2 && tasks >= 2 * kMuchWork ? 4 : 2;
    // So is a long window, which is a short loop of its own.
    auto isInLongLoop = [](const Trace::Access &access) { return access.repeats >= kLongWindow; };
    if (trace->accesses.size() <= kFewAccesses && llvm::any_of(trace->accesses, isInLongLoop))
      registers = 4;
    auto isWhole = [&](const Trace::Access &access) {
      return estimateAccess(access, *schedule.vectorLoop, schedule.unrolled, lanes).has_value();
    };
    // What wide steps leave of a run-time extent is cheap only with masks, and rows may be short.
    bool masks = !loop.extent.getConstant() && mayMask();
    int64_t extent =
        loop.extent.getConstant().value_or(masks ? int64_t(estimate(loop.extent)) : lanes);
    if (masks)
      registers = instructions > kLongStep || stage.rows ? 1 : 2;
    if (schedule.transposes) {
      registers = 1;
      auto side = uint64_t(estimate(schedule.loops[*schedule.tiledLoop].extent));
      lanes = std::min<int64_t>(lanes, llvm::bit_floor(side));
    } else if (countCode() - countSpared() <= kShortStep && llvm::all_of(trace->accesses, isWhole))
      for (int64_t more = getNarrowness(); more > 1 && 2 * lanes <= extent; more /= 2)
        lanes *= 2;
    while (registers > 1 &&
           (registers * lanes > extent || registers * accumulators > b.target.vectorRegisters / 2))
      registers /= 2;
    schedule.width = registers * lanes;
    if (loop.role == Role::Parallel && !schedule.transposes)
      fitPeriod(lanes);
    if (masks && schedule.width % lanes == 0)
      schedule.maskedWidth =
          std::min<int64_t>(lanes, llvm::PowerOf2Ceil(std::max<int64_t>(extent, 2)));
  }

  /// Whether the lanes past the end of the vector loop can be kept from touching memory.
  bool mayMask() const {
    unsigned loop = *schedule.vectorLoop;
    auto isMaskable = [&](const Trace::Access &access) {
      std::optional<int64_t> stride =
          dropClamps(access.place.offset, counters[loop]).getStride(counters[loop]);
      return stride == 0 ||
             (stride == 1 && b.hasMaskedLoads(getElementTypeOrSelf(access.place.tensor)));
    };
    auto isEven = [&](const Index &choice) {
      return dropClamps(choice, counters[loop]).getStride(counters[loop]).has_value();
    };
    return nest.onlyStores && b.target.vectorBytes == 64 && llvm::all_of(trace->choices, isEven) &&
           llvm::all_of(trace->accesses, isMaskable);
  }

  /// Lanes have the same pattern of addresses in each step only if it takes whole periods.
  void fitPeriod(int64_t lanes) {
    constexpr int64_t kMaxRegisters = 3;
    int64_t period = 1;
    for (const Index &index : trace->computed)
      period = std::lcm(period, getPeriod(index, counters[*schedule.vectorLoop]).value_or(1));
    if (period > kMaxPeriod || schedule.width % period == 0)
      return;
    int64_t both = std::lcm(period, lanes);
    schedule.width = both <= kMaxRegisters * lanes
                         ? both
                         : std::max<int64_t>(schedule.width / period, 1) * period;
  }

  Evaluator &b;
  const Stage &stage;
  const Nest &nest;
  Schedule schedule;
  Indices counters;
  std::optional<Trace> trace;
  int64_t copies = 1;
};
} // namespace

Schedule tenon::scheduleNest(Evaluator &b, const Stage &stage, const Nest &nest) {
  return Scheduler(b, stage, nest).run();
}
