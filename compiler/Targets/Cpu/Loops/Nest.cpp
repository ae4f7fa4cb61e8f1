// Writes out the tasks, loops and accumulators of a schedule.
#include "Targets/Cpu/Loops/Nest.h"

#include "Codegen/Kernel/Shuffles.h"
#include "Codegen/Kernel/Sums.h"
#include "Core/Ops/Reducers.h"
#include "Core/Scalar/ElementOps.h"
#include "Targets/Cpu/Loops/Extremes.h"
#include "Targets/Cpu/Loops/Schedule.h"
#include "Targets/Cpu/Loops/Vectors.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/SaveAndRestore.h"

#include <set>

using namespace mlir;
using namespace tenon;

static constexpr Reason kNoFreeLoop{Reason::Tasks, "no-independent-loop",
                                    "the steps of its loops must run in order, as those of one "
                                    "reduction or of a scatter whose updates may collide"};

/// A nest of fewer points may be read again at once, which a masked store would delay.
static constexpr double kMinMaskedPoints = 256;
/// Two tasks divide the points inside an ordered loop only if there are so many.
static constexpr double kMinDividedPoints = 64;

/// What the outer caches move in the time of an instruction.
static constexpr double kBytesPerInstruction = 24;
/// A total of fewer terms does not repay turning them into keys and back.
static constexpr double kMinKeyedTerms = 8;

Indices Nest::keep(ArrayRef<Index> index) const {
  Indices kept;
  for (auto [coordinate, role] : llvm::zip_equal(index, roles))
    if (role != Role::Reduced)
      kept.push_back(coordinate);
  return kept;
}

namespace {
/// A reduction, and the form in which it keeps its totals.
struct Accumulator {
  Value enter(Evaluator &b, Value term) const { return keys ? keys->encode(b, term) : term; }
  Value leave(Evaluator &b, Value total) const { return keys ? keys->decode(b, total) : total; }

  /// Takes the totals and then the terms.
  Values combine(Evaluator &b, ValueRange arguments) {
    return keys ? Values{keys->combine(b, arguments[0], arguments[1])}
                : b.apply(op.getBody(), arguments);
  }

  /// Combines all the lanes of `parts`, of which the first is the widest, half against half. A
  /// narrower part joins when the halves have come down to its width.
  Value reduceLanes(Evaluator &b, ArrayRef<Value> parts) {
    int64_t width = llvm::PowerOf2Ceil(getWidth(parts.front()));
    for (Value total = fill(b, parts.consume_front(), width);; width /= 2) {
      while (!parts.empty() && 2 * getWidth(parts.front()) > width)
        total = combine(b, {total, fill(b, parts.consume_front(), width)}).front();
      if (width == 1)
        return total;
      Value low = b.pickLanes(total, llvm::to_vector(llvm::seq(width / 2)));
      Value high = b.pickLanes(total, llvm::to_vector(llvm::seq(width / 2, width)));
      total = combine(b, {low, high}).front();
    }
  }

  Value emitIdentity(Evaluator &b) {
    return enter(b, emitElementConstant(b, Reducer(op.getBody()).getIdentity(),
                                        getElementTypeOrSelf(op.getResult(0))));
  }

  /// Fills `part` up to `width` lanes.
  Value fill(Evaluator &b, Value part, int64_t width) {
    int64_t given = getWidth(part);
    if (given == width)
      return part;
    SmallVector<int64_t> lanes = llvm::to_vector(llvm::seq(given));
    lanes.resize(width, given);
    return shuffleLanes(b, part, b.splat(emitIdentity(b), given), lanes);
  }

  stablehlo::ReduceOp op;
  std::optional<ExtremeKeys> keys;
};

/// Part of the vector loop: `trips` vectors of `width` points from `start` on.
struct Piece {
  Index start;
  int64_t width;
  Index trips;
  /// Whether the last vector may pass the end of the loop.
  bool isMasked = false;
};

class NestEmitter {
public:
  NestEmitter(Evaluator &b, const Stage &stage, const Nest &nest)
      : b(b), stage(stage), nest(nest), schedule(scheduleNest(b, stage, nest)),
        counters(schedule.loops.size()) {
    for (const Schedule::Loop &loop : schedule.loops)
      ranges.push_back({0, loop.extent});
    for (unsigned loop : schedule.unrolled)
      (isReduced(loop) ? unrolledReduced : unrolledKept).push_back(loop);
    bool isLong =
        schedule.vectorLoop &&
        estimate(product(nest.shape)) >= kMinKeyedTerms * estimate(product(nest.keep(nest.shape)));
    for (stablehlo::ReduceOp reduction : nest.reductions) {
      totalsPerSet += reduction.getNumResults();
      accumulators.push_back(
          {reduction, isLong ? ExtremeKeys::of(reduction, b.target) : std::nullopt});
    }
    if (schedule.vectorLoop)
      cutPieces();
    b.note("vector-loop", schedule.vectorLoop && !reducesLanes());
    b.note("vector-reduction", reducesLanes());
    b.note("tiled-loop", schedule.tiledLoop.has_value());
    // A row kernel has made the tasks already.
    if (!stage.rows && nest.mayMakeTasks)
      shares = product(nest.shape).getConstant() || llvm::is_contained(nest.roles, Role::Ordered)
                   ? shareOut()
                   : shareOutAtRunTime();
    counts = llvm::map_to_vector<4>(shares, [](const Share &share) { return share.count; });
    if (b.observer)
      explain(product(counts));
  }

  Index getTaskCount() const { return product(counts); }
  double countInstructions() const {
    return std::max(schedule.cost * estimate(product(nest.shape)),
                    schedule.traffic / kBytesPerInstruction);
  }

  void emit(const Index &task) {
    llvm::SaveAndRestore masks(b.masksEdges, !nest.mayMakeTasks ||
                                                 estimate(product(nest.shape)) >= kMinMaskedPoints);
    for (auto [share, number] : llvm::zip_equal(shares, delinearize(task, counts))) {
      Index begin = b.assume(number, {0, (share.count - 1).getRange().max}) * share.size;
      ranges[share.loop] = {begin, min(begin + share.size, schedule.loops[share.loop].extent)};
    }
    llvm::SaveAndRestore streams(b.streams, schedule.streams);
    emitKeptLoops(schedule.order);
    if (schedule.streams)
      b.finishStreaming();
  }

private:
  /// A loop that is divided among tasks, into `count` parts of `size` points.
  struct Share {
    unsigned loop;
    Index size;
    Index count;
  };

  bool isReduced(unsigned loop) const { return schedule.loops[loop].role == Role::Reduced; }
  bool reducesLanes() const { return schedule.vectorLoop && isReduced(*schedule.vectorLoop); }

  int64_t countWantedTasks() const { return countTasks(countInstructions()); }

  void explain(const Index &tasks) const {
    bool isLarge = countWantedTasks() > 1;
    for (const Piece &piece : pieces)
      b.noteWidth(piece.width);
    if (schedule.whyScalar)
      b.decline(*schedule.whyScalar, /*isSlow=*/isLarge);
    if (schedule.whyUncut)
      b.decline(*schedule.whyUncut);
    if (isLarge && tasks == 1 && !stage.rows && nest.mayMakeTasks)
      b.decline(llvm::all_of(nest.roles, [](Role role) { return role == Role::Parallel; })
                    ? contraction::kOnePiece
                    : kNoFreeLoop);
  }

  double countFreePoints() const {
    double points = 1;
    for (const Schedule::Loop &loop : schedule.loops)
      points *= loop.role == Role::Parallel ? estimate(loop.extent) : 1;
    return points;
  }

  /// A task takes a multiple of so many points of `loop`.
  int64_t getGranule(unsigned loop) const {
    return loop == schedule.vectorLoop  ? schedule.width
           : loop == schedule.tiledLoop ? Schedule::kTile
                                        : 1;
  }

  SmallVector<Share> shareOut() const {
    int64_t wanted = countWantedTasks();
    SmallVector<Share> shares;
    for (unsigned loop : schedule.order) {
      const Schedule::Loop &current = schedule.loops[loop];
      // Tasks that divide an inner loop each repeat the loops around it, and if it is short they
      // fight over each cache line.
      if (current.role == Role::Ordered)
        wanted = std::min<int64_t>(
            wanted, shares.empty() && countFreePoints() >= kMinDividedPoints ? 2 : 1);
      bool isStatic = current.extent.getConstant().has_value();
      if (current.role != Role::Parallel || (wanted == 1 && isStatic))
        continue;
      int64_t granule = getGranule(loop);
      int64_t granules = std::ceil(estimate(current.extent) / granule);
      int64_t size = llvm::divideCeil(granules, wanted) * granule;
      // A run-time extent may be far above its estimate, so size its parts by their work.
      if (!isStatic && wanted == 1)
        while (countTasks(2 * size * getCostPerPoint(current)) == 1)
          size *= 2;
      shares.push_back({loop, size, ceilDiv(current.extent, size)});
      wanted = llvm::divideCeil(wanted, granules);
      if (wanted == 1)
        break;
    }
    return shares;
  }

  /// The same by the sizes that the call has, since any of them may be 1.
  SmallVector<Share> shareOutAtRunTime() const {
    double cost = countInstructions() / estimate(product(nest.shape));
    int64_t points = 1;
    while (countTasks(2 * points * cost) == 1)
      points *= 2;
    Index wanted = clamp(floorDiv(product(nest.shape), points), 1, int64_t(contraction::kMaxTasks));
    // Short inner loops are faster with constant bounds, but a reduction may have no others.
    ArrayRef<unsigned> loops = schedule.order;
    while (nest.reductions.empty() && loops.size() > 1 &&
           schedule.loops[loops.back()].extent.getConstant())
      loops = loops.drop_back();
    SmallVector<Share> shares;
    for (unsigned loop : loops) {
      const Index &extent = schedule.loops[loop].extent;
      if (isReduced(loop) || wanted == 1)
        continue;
      int64_t granule = getGranule(loop);
      Index granules = max(ceilDiv(extent, granule), 1);
      Index size = max(ceilDiv(granules, wanted), 1) * granule;
      shares.push_back({loop, size, ceilDiv(extent, size)});
      wanted = max(ceilDiv(wanted, granules), 1);
    }
    return shares;
  }

  double getCostPerPoint(const Schedule::Loop &loop) const {
    return schedule.cost * estimate(product(nest.shape)) / estimate(loop.extent);
  }

  /// Within a piece, each pad and concatenate has one source, unless the piece is one vector that
  /// straddles the change.
  void cutPieces() {
    const Index &extent = schedule.loops[*schedule.vectorLoop].extent;
    int64_t width = schedule.width;
    std::optional<int64_t> size = extent.getConstant();
    if (int64_t lanes = schedule.maskedWidth) {
      Index rest = mod(extent, width);
      pieces = {{0, width, floorDiv(extent, width)},
                {extent - rest, lanes, ceilDiv(rest, lanes), true}};
      return;
    }
    if (!size) {
      // A narrow vector takes most of what the wide ones leave.
      constexpr int64_t kNarrowWidth = 4;
      for (int64_t lanes : {width, kNarrowWidth, int64_t(1)}) {
        if (!pieces.empty() && (lanes == pieces.back().width || pieces.back().width % lanes != 0))
          continue;
        Index rest = pieces.empty() ? extent : mod(extent, pieces.back().width);
        pieces.push_back({extent - rest, lanes, floorDiv(rest, lanes)});
      }
      return;
    }
    int64_t whole = *size / width;
    std::set<int64_t> bounds = {whole};
    for (int64_t cut : schedule.cuts)
      if (cut > 0 && cut < whole * width)
        bounds.insert({cut / width, int64_t(llvm::divideCeil(cut, width))});
    int64_t begin = 0;
    for (int64_t end : bounds) {
      if (end > begin)
        pieces.push_back({begin * width, width, end - begin});
      begin = end;
    }
    for (int64_t start = whole * width; start < *size; start += pieces.back().width) {
      auto rest = uint64_t(*size - start);
      pieces.push_back({start, int64_t(carriesBooleans() ? llvm::bit_floor(rest) : rest), 1});
    }
  }

  /// LLVM carries a vector of booleans around a loop bit by bit, unless its width is a power of
  /// two.
  bool carriesBooleans() const {
    auto isOtherReduced = [&](unsigned loop) {
      return isReduced(loop) && loop != schedule.vectorLoop;
    };
    auto isBoolean = [](stablehlo::ReduceOp op) {
      return getElementTypeOrSelf(op.getResult(0)).isInteger(1);
    };
    return llvm::any_of(schedule.order, isOtherReduced) && llvm::any_of(nest.reductions, isBoolean);
  }

  /// The most terms that `loops`, and the unrolled ones inside them, give one total.
  double countTerms(ArrayRef<unsigned> loops) const {
    double terms = 1;
    for (unsigned loop : llvm::concat<const unsigned>(loops, unrolledReduced)) {
      double trips = countTrips(schedule.loops[loop].extent);
      terms *= loop == schedule.vectorLoop ? std::ceil(trips / schedule.width) : trips;
    }
    return terms;
  }

  /// Emits the first of `loops`. `body` gets the width of its vectors.
  Values emitLoop(ArrayRef<unsigned> loops, Values carried,
                  function_ref<Values(int64_t, ValueRange)> body) {
    unsigned loop = loops.front();
    auto emitTrips = [&](const Index &first, const Index &last, Totals::Body trip) {
      if (!isReduced(loop))
        return b.loop(first, last, carried, trip);
      return running->loop(first, last, countTerms(loops.drop_front()), countTerms(loops), carried,
                           trip);
    };
    auto [begin, end] = ranges[loop];
    if (loop != schedule.vectorLoop)
      return emitTrips(begin, end, [&](const Index &i, ValueRange values) {
        counters[loop] = i;
        return body(1, values);
      });
    for (const Piece &piece : pieces) {
      // A trip belongs to the task whose range holds its first point.
      auto tripAt = [&](const Index &point) {
        return clamp(ceilDiv(point - piece.start, piece.width), 0, piece.trips);
      };
      Index first = begin == 0 ? 0 : tripAt(begin);
      Index last = end == schedule.loops[loop].extent ? piece.trips : tripAt(end);
      carried = emitTrips(first, last, [&](const Index &trip, ValueRange values) {
        Index start = piece.start + trip * piece.width;
        counters[loop] = start + b.indices.lanes(piece.width);
        llvm::SaveAndRestore active(b.activeLanes);
        if (piece.isMasked)
          b.activeLanes = min(schedule.loops[loop].extent - start, piece.width);
        Values next = body(piece.width, values);
        if (piece.isMasked)
          for (auto [now, before] : llvm::zip_equal(next, values))
            if (now != before)
              now = b.select(b.emitActiveMask(piece.width), now, before);
        return next;
      });
    }
    return carried;
  }

  /// Sets the counters of unrolled `loops` to each of their values in turn.
  void unroll(ArrayRef<unsigned> loops, function_ref<void(int64_t)> body) {
    Indices shape;
    for (unsigned loop : loops)
      shape.push_back(schedule.loops[loop].extent);
    for (int64_t copy = 0; copy < *product(shape).getConstant(); ++copy) {
      for (auto [loop, counter] : llvm::zip_equal(loops, delinearize(copy, shape)))
        counters[loop] = counter;
      body(copy);
    }
  }

  void emitTiles(unsigned tiled, unsigned vector) {
    auto [begin, end] = ranges[tiled];
    b.loop(0, ceilDiv(end - begin, Schedule::kTile), [&](const Index &tile) {
      Index first = begin + tile * Schedule::kTile;
      Index last = mod(schedule.loops[tiled].extent, Schedule::kTile) == 0
                       ? first + Schedule::kTile
                       : min(first + Schedule::kTile, end);
      emitLoop({vector}, {}, [&](int64_t lanes, ValueRange) {
        Index squares =
            schedule.transposes && lanes == schedule.width ? floorDiv(last - first, lanes) : 0;
        b.loop(0, squares, [&](const Index &square) { emitSquare(tiled, first + square * lanes); });
        ranges[tiled] = {first + squares * lanes, last};
        emitKeptLoops({tiled}, lanes);
        return Values();
      });
    });
    ranges[tiled] = {begin, end};
  }

  /// Emits as many trips of the `tiled` loop as there are lanes. What is contiguous along that loop
  /// is loaded along it, and transposed.
  void emitSquare(unsigned tiled, const Index &first) {
    int64_t side = schedule.width;
    Index lanes = b.indices.lanes(side), trip = b.indices.counter(side);
    counters[tiled] = first + trip;
    Trace trace(b.indices, [&](Value tensor) { return b.isBound(tensor); });
    nest.trace(trace, schedule.getIndex(counters));
    for (const Trace::Access &access : trace.accesses) {
      const auto &[tensor, offset] = access.place;
      int64_t step = offset.getStride(trip).value_or(0);
      std::optional<int64_t> stride = offset.getStride(lanes);
      // An emitter may trace loads of its own, whose offsets are not positions in the tensor.
      if (access.isWrite || !b.isBound(tensor) || std::abs(step) != 1 ||
          (stride && std::abs(*stride) <= 1))
        continue;
      Indices shape = b.indices.shapeOf(tensor);
      Index lowest = offset.substitute(trip, step > 0 ? 0 : side - 1);
      Values rows;
      for (int64_t lane : llvm::seq(side))
        rows.push_back(
            b.evaluate(tensor, delinearize(lowest.substitute(lanes, lane) + lanes, shape)));
      for (int64_t column : llvm::seq(side))
        b.define(tensor, delinearize(lowest + column, shape), deinterleave(b, rows, column));
    }
    for (int64_t row : llvm::seq(side)) {
      counters[tiled] = first + row;
      emitKeptLoops({}, side);
    }
  }

  /// Runs `body` for each copy of the unrolled loops that are not reduced.
  void unrollKept(function_ref<void(int64_t)> body) {
    if (nest.onlyStores)
      b.joinStores([&] { unroll(unrolledKept, body); });
    else
      unroll(unrolledKept, body);
  }

  void emitKeptLoops(ArrayRef<unsigned> loops, int64_t width = 1) {
    if (loops.size() == 2 && loops.front() == schedule.tiledLoop)
      return emitTiles(loops[0], loops[1]);
    if (!loops.empty() && !isReduced(loops.front())) {
      emitLoop(loops, {}, [&](int64_t lanes, ValueRange) {
        emitKeptLoops(loops.drop_front(), std::max(width, lanes));
        return Values();
      });
      return;
    }
    // Each unrolled copy has a set of totals for each width of vector that feeds it.
    totalWidths = {width};
    if (reducesLanes()) {
      totalWidths = llvm::map_to_vector(pieces, [](const Piece &piece) { return piece.width; });
      totalWidths.erase(llvm::unique(totalWidths), totalWidths.end());
    }
    Values totals;
    SmallVector<Type> sums;
    unroll(unrolledKept, [&](int64_t) {
      for (int64_t lanes : totalWidths)
        startTotals(lanes, totals, sums);
    });
    running.emplace(b, sums, countTerms(loops));
    totals = running->finish(emitReducedLoops(loops, width, running->start(totals)));
    if (nest.reductions.empty())
      return;
    for (auto [loop, counter] : llvm::enumerate(counters))
      if (isReduced(loop))
        counter = 0;
    size_t perCopy = totalWidths.size() * totalsPerSet;
    unrollKept([&](int64_t copy) { finish(ArrayRef(totals).slice(copy * perCopy, perCopy)); });
  }

  void startTotals(int64_t width, Values &totals, SmallVectorImpl<Type> &sums) {
    for (Accumulator &accumulator : accumulators)
      for (Value initial : accumulator.op.getInitValues()) {
        Reducer reducer(accumulator.op.getBody());
        Value start = reducesLanes() ? accumulator.emitIdentity(b)
                                     : accumulator.enter(b, b.evaluate(initial, {}));
        totals.push_back(b.splat(start, width));
        sums.push_back(reducer.getBlockedType());
      }
  }

  Values emitReducedLoops(ArrayRef<unsigned> loops, int64_t width, Values totals) {
    if (!loops.empty())
      return emitLoop(loops, totals, [&](int64_t lanes, ValueRange carried) {
        return emitReducedLoops(loops.drop_front(), std::max(width, lanes), carried);
      });
    size_t set = llvm::find(totalWidths, width) - totalWidths.begin();
    unrollKept([&](int64_t copy) {
      Value *own = totals.begin() + (copy * totalWidths.size() + set) * totalsPerSet;
      unroll(unrolledReduced, [&](int64_t) { visit({own, totalsPerSet}); });
    });
    return totals;
  }

  void visit(MutableArrayRef<Value> totals) {
    Indices index = schedule.getIndex(counters);
    for (Accumulator &accumulator : accumulators) {
      size_t count = accumulator.op.getNumResults();
      Values arguments(totals.take_front(count));
      for (Value input : accumulator.op.getInputs())
        arguments.push_back(accumulator.enter(b, b.evaluate(input, index)));
      llvm::copy(accumulator.combine(b, arguments), totals.begin());
      totals = totals.drop_front(count);
    }
    nest.visit(index);
  }

  void finish(ArrayRef<Value> totals) {
    Indices kept = nest.keep(schedule.getIndex(counters));
    size_t position = 0;
    for (Accumulator &accumulator : accumulators)
      for (auto [result, initial] :
           llvm::zip(accumulator.op.getResults(), accumulator.op.getInitValues())) {
        Value total = totals[position];
        if (reducesLanes()) {
          Values parts;
          for (size_t i = position; i < totals.size(); i += totalsPerSet)
            parts.push_back(totals[i]);
          Value start = accumulator.enter(b, b.evaluate(initial, {}));
          total = accumulator.combine(b, {start, accumulator.reduceLanes(b, parts)}).front();
        }
        b.define(result, kept, accumulator.leave(b, total));
        ++position;
      }
    stage.storeOutputs(b, nest.keep(nest.shape), kept);
  }

  Evaluator &b;
  const Stage &stage;
  Nest nest;
  Schedule schedule;
  SmallVector<Piece> pieces;
  SmallVector<Share> shares;
  Indices counts;
  SmallVector<unsigned> unrolledKept, unrolledReduced;
  SmallVector<Accumulator> accumulators;
  size_t totalsPerSet = 0;

  /// For each loop, the current task's part of it and where the code being emitted stands.
  SmallVector<std::pair<Index, Index>> ranges;
  Indices counters;
  SmallVector<int64_t> totalWidths;
  std::optional<Totals> running;
};
} // namespace

Job tenon::planNest(Evaluator &b, const Stage &stage, const Nest &nest) {
  auto emitter = std::make_shared<NestEmitter>(b, stage, nest);
  return {emitter->getTaskCount(), emitter->countInstructions(),
          [emitter](const Index &task) { emitter->emit(task); }};
}

static Index sumTasks(ArrayRef<Job> jobs) {
  Index tasks;
  for (const Job &job : jobs)
    tasks = tasks + job.tasks;
  return tasks;
}

/// Finds the job of `task` by bisection.
static void emitTask(Evaluator &b, ArrayRef<Job> jobs, const Index &task) {
  if (jobs.size() == 1)
    return jobs.front().emit(b.assume(task, {0, (jobs.front().tasks - 1).getRange().max}));
  ArrayRef<Job> front = jobs.take_front(jobs.size() / 2);
  Index rest = task - sumTasks(front);
  auto side = [&b](ArrayRef<Job> part, const Index &number) {
    return [=, &b] {
      emitTask(b, part, number);
      return Values();
    };
  };
  b.branch(b.emitConditions(rest), {}, side(jobs.drop_front(front.size()), rest),
           side(front, task));
}

void tenon::emitJobs(Evaluator &b, ArrayRef<Job> jobs) {
  double instructions = llvm::sum_of(llvm::map_range(jobs, std::mem_fn(&Job::instructions)));
  if (countTasks(instructions) > 1 || !sumTasks(jobs).getConstant())
    return b.tasks(sumTasks(jobs), [&](const Index &task) { emitTask(b, jobs, task); });
  for (const Job &job : jobs)
    b.loop(0, job.tasks, job.emit);
}

void tenon::emitNest(Evaluator &b, const Stage &stage, const Nest &nest) {
  Job job = planNest(b, stage, nest);
  b.tasks(job.tasks, job.emit);
}
