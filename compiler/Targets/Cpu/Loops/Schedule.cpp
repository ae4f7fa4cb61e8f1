// Chooses a nest's loops and its vector axis from a dry run of its body.
#include "Targets/Cpu/Loops/Schedule.h"

#include "Core/Ops/Invariant.h"
#include "Core/Ops/Reducers.h"
#include "Targets/Cpu/Loops/Vectors.h"

#include "llvm/ADT/bit.h"

using namespace mlir;
using namespace tenon;

/// Loops this short are unrolled inside the vector loop, up to so many copies of the body.
static constexpr int64_t kMaxUnrolledExtent = 4, kMaxCopies = 8;
/// A load with a stride of up to this many elements is whole vectors and a shuffle.
static constexpr int64_t kMaxShuffledStride = 4;
/// The instructions for each vector of such a load, and for each lane of any other access.
static constexpr double kShuffleCost = 2, kLaneCost = 2;
/// A step of more instructions than the first takes one register of points. One of no more than
/// the second takes four if it accumulates, and any other step two.
static constexpr double kLongStep = 40, kShortStep = 16;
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
static constexpr Reason kNestedChoice{
    Reason::Cuts, "nested-concatenate",
    "one concatenate or pad reads another, and JAX nests them for more than 16 arrays; write the "
    "parts into one array with dynamic_update_slice, or in StableHLO use a single concatenate"};
static constexpr Reason kIrregularChoice{Reason::Cuts, "irregular-bounds",
                                         "a pad, concatenate or window changes its source at no "
                                         "fixed place, as with interior padding or after a gather"};
static constexpr Reason kMovingChoice{Reason::Cuts, "moving-bounds",
                                      "where a pad, concatenate or window changes its source "
                                      "depends on a dynamic dimension, an index or another loop"};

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
    } else {
      schedule.whyScalar = &kPlainCode;
    }
    chooseTiledLoop();
    arrangeLoops();
    if (schedule.vectorLoop) {
      findCuts();
      chooseWidth();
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

  /// The stride of an access along a loop, away from the edges at which it is clamped.
  std::optional<int64_t> getTypicalStride(const Index &offset, const Index &counter) const {
    std::optional<int64_t> total = 0;
    for (auto [atom, factor] : offset.getTerms()) {
      bool isClamp = (atom->kind == Atom::Min || atom->kind == Atom::Max) &&
                     !atom->operands[1].dependsOn(counter);
      std::optional<int64_t> stride =
          isClamp ? getTypicalStride(atom->operands[0], counter) : Index(atom).getStride(counter);
      if (!stride)
        return std::nullopt;
      *total += *stride * factor;
    }
    return total;
  }

  /// Instructions per point with vectors along `loop`: those of one step, shared by its lanes, and
  /// for a reduced loop those that combine the lanes at the end.
  double estimateCost(std::optional<unsigned> loop) const {
    double extent = loop ? estimate(schedule.loops[*loop].extent) : 1;
    double lanes = std::min<double>(extent, trace->getLanes(b.target.vectorBytes));
    double cost = trace->cost + 1;
    for (const Trace::Access &access : trace->accesses) {
      std::optional<int64_t> stride =
          loop ? getTypicalStride(access.place.offset, counters[*loop]) : 1;
      double each = kLaneCost * lanes;
      if (stride && std::abs(*stride) <= 1)
        each = 1;
      else if (stride && std::abs(*stride) <= kMaxShuffledStride && !access.isWrite)
        each = kShuffleCost * std::abs(*stride);
      cost += each * access.repeats;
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
      if (cost < schedule.cost) {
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

  void chooseTiledLoop() {
    // Fewer lines than this stay in the cache until the outer loop comes back to them.
    constexpr double kManyLines = 64;
    auto isParallel = [](const Loop &loop) { return loop.role == Role::Parallel; };
    if (!schedule.vectorLoop || !llvm::all_of(schedule.loops, isParallel) ||
        !nest.reductions.empty() ||
        estimate(schedule.loops[*schedule.vectorLoop].extent) < kManyLines)
      return;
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
      for (auto [number, loop] : llvm::enumerate(schedule.loops))
        if (getStride(number) == 1 && estimate(loop.extent) >= Schedule::kTile)
          schedule.tiledLoop = number;
    }
  }

  void arrangeLoops() {
    unsigned end = schedule.loops.size();
    for (; schedule.vectorLoop && end - 1 > *schedule.vectorLoop; --end) {
      const Loop &loop = schedule.loops[end - 1];
      int64_t extent = loop.extent.getConstant().value_or(INT32_MAX);
      if (loop.role == Role::Ordered || extent > kMaxUnrolledExtent || copies * extent > kMaxCopies)
        break;
      copies *= extent;
      schedule.unrolled.insert(schedule.unrolled.begin(), end - 1);
    }
    llvm::append_range(schedule.order, llvm::seq(end));
    llvm::sort(schedule.order, [&](unsigned x, unsigned y) {
      auto key = [&](unsigned loop) {
        return std::tuple(schedule.loops[loop].role == Role::Reduced, loop == schedule.vectorLoop,
                          loop == schedule.tiledLoop, loop);
      };
      return key(x) < key(y);
    });
  }

  /// Why `choice`, which changes along `counter`, gives no cut.
  static const Reason &explainUncut(const Index &choice, const Index &counter) {
    if (choice.getStride(counter))
      return kMovingChoice;
    bool isClamped = false, isLookedUp = false;
    choice.walk([&](const Atom &atom) {
      isClamped |=
          (atom.kind == Atom::Min || atom.kind == Atom::Max) && Index(&atom).dependsOn(counter);
      isLookedUp |= atom.kind == Atom::Lookup && Index(&atom).dependsOn(counter);
    });
    return isClamped && !isLookedUp ? kNestedChoice : kIrregularChoice;
  }

  void findCuts() {
    const Index &counter = counters[*schedule.vectorLoop];
    for (const Index &choice : trace->choices) {
      int64_t stride = choice.getStride(counter).value_or(0);
      Index rest = choice - counter * stride;
      // The other counters matter little when they are those of a window.
      constexpr int64_t kMaxSpread = 64;
      Interval range = rest.getRange();
      bool isCut = stride != 0 && __int128(range.max) - range.min <= kMaxSpread;
      // The emitter cuts only a loop of a constant length.
      if (b.observer && !schedule.whyUncut && choice.dependsOn(counter) &&
          !(isCut && schedule.loops[*schedule.vectorLoop].extent.getConstant()))
        schedule.whyUncut = &explainUncut(choice, counter);
      if (!isCut)
        continue;
      for (int64_t bound : {range.min, range.max})
        schedule.cuts.push_back(stride > 0 ? llvm::divideCeilSigned(-bound, stride)
                                           : llvm::divideFloorSigned(bound, -stride) + 1);
    }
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
    // So is a long window, which is a short loop of its own.
    auto isInLongLoop = [](const Trace::Access &access) { return access.repeats >= kLongWindow; };
    if (trace->accesses.size() <= kFewAccesses && llvm::any_of(trace->accesses, isInLongLoop))
      registers = 4;
    int64_t extent = loop.extent.getConstant().value_or(lanes);
    while (registers > 1 &&
           (registers * lanes > extent || registers * accumulators > b.target.vectorRegisters / 2))
      registers /= 2;
    schedule.width = registers * lanes;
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
