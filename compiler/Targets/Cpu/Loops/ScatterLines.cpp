#include "Targets/Cpu/Loops/ScatterLines.h"

#include "Core/Index/Trace.h"
#include "Core/Ops/Reducers.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Extents.h"
#include "Targets/Cpu/Loops/LaneSets.h"
#include "Targets/Cpu/Loops/Vectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

/// The updates that are staged at a time, and the fewest in a line that repay it.
static constexpr int64_t kStagedWidth = 16, kMinStagedLength = 64;
/// The fewest updates in a line that repay the code which looks for runs among them.
static constexpr double kMinProbedLength = 2048;
/// One look decides for so many vectors.
static constexpr int64_t kVectorsPerProbe = 16;
/// An update whose place and value take more instructions than this is computed in vectors.
static constexpr double kMaxScalarCost = 14;
/// The vectors for each bin that repay combining its lanes.
static constexpr double kVectorsPerBin = 4;

void tenon::applyUpdates(Evaluator &b, stablehlo::ScatterOp op, ArrayRef<Stage::Output> outputs,
                         ArrayRef<Index> update, ArrayRef<Index> target) {
  Values arguments;
  for (const Stage::Output &output : outputs)
    arguments.push_back(output.load(b, target));
  for (Value updates : op.getUpdates())
    arguments.push_back(b.evaluate(updates, update));
  Values elements = b.apply(op.getUpdateComputation(), arguments);
  for (auto [output, element] : llvm::zip_equal(outputs, elements))
    output.store(b, element, target);
}

static Value emitEquals(Evaluator &b, Value x, Value y) {
  return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, x, b.splat(y, getWidth(x)));
}

static ArrayRef<int64_t> getIndexedDims(stablehlo::ScatterOp op) {
  return op.getScatterDimensionNumbers().getScatterDimsToOperandDims();
}

std::optional<ScatterLine> ScatterLine::plan(Evaluator &b, stablehlo::ScatterOp op, size_t dim,
                                             double length) {
  Value updates = op.getUpdates().front();
  int64_t bytes = getElementBytes(getElementTypeOrSelf(updates));
  int64_t lanes = b.target.vectorBytes / std::clamp<int64_t>(bytes, 4, 8);
  Indices point = b.indices.counters(b.indices.shapeOf(updates));
  Source target = getDestination(op, point, b.indices);
  if (llvm::is_contained(op.getScatterDimensionNumbers().getUpdateWindowDims(), dim)) {
    auto varies = [&](const Index &condition) { return condition.dependsOn(point[dim]); };
    if (llvm::any_of(target.conditions, varies))
      return std::nullopt;
    return ScatterLine(b, op, dim, Window, lanes);
  }
  if (op.getNumResults() != 1 || length < kMinStagedLength)
    return std::nullopt;

  if (Reducer(op.getUpdateComputation()).mayReorder()) {
    // A bin costs two instructions for each vector, and a register.
    int64_t most = std::min(lanes * 3 / 2, b.target.vectorRegisters / 2);
    ArrayRef<int64_t> dims = getIndexedDims(op);
    std::optional<int64_t> bins =
        dims.size() == 1 ? b.indices.shapeOf(target.tensor)[dims[0]].getConstant() : std::nullopt;
    if (bins && *bins <= most && length >= kVectorsPerBin * *bins * lanes)
      return ScatterLine(b, op, dim, Bins, lanes);
    if (op.getIndicesAreSorted() && !op.getUniqueIndices())
      return ScatterLine(b, op, dim, Runs, kStagedWidth);
  }
  Trace trace(b.indices, [&](Value tensor) { return b.isBound(tensor); });
  trace.branch(target.conditions);
  trace.read(updates, point);
  if (trace.cost > kMaxScalarCost)
    return ScatterLine(b, op, dim, Staged, kStagedWidth);
  // Indices are often sorted without saying so, and then each update waits for the one before.
  // Integers wait too briefly to repay looking.
  if (Reducer(op.getUpdateComputation()).mayReorder() && !op.getUniqueIndices() &&
      !getElementTypeOrSelf(updates).isInteger() && length >= kMinProbedLength)
    return ScatterLine(b, op, dim, Probed, kStagedWidth);
  return std::nullopt;
}

ScatterLine ScatterLine::within(Evaluator &b, stablehlo::ScatterOp op, size_t dim,
                                const Index &begin, int64_t size) {
  // How many of a vector's updates are applied cannot be predicted, so it takes many.
  constexpr int64_t kWidth = 64;
  ScatterLine line(b, op, dim, Staged, kWidth);
  line.range = {begin, size};
  return line;
}

void ScatterLine::emit(ArrayRef<Stage::Output> outputs, ArrayRef<Index> first,
                       const Index &count) const {
  auto at = [&](const Index &distance) {
    Indices index(first);
    index[dim] = index[dim] + distance;
    return index;
  };
  b.noteWidth(width);
  if (method == Window) {
    b.when(getDestination(op, first, b.indices).conditions, [&] {
      contraction::forChunks(
          b, contraction::Span(count), width, [&](const Index &start, int64_t n) {
            Indices index = at(start + b.indices.lanes(n));
            applyUpdates(b, op, outputs, index, getDestination(op, index, b.indices).index);
          });
    });
    return;
  }
  Index vectors = floorDiv(count, width);
  auto applyOne = [&](const Index &i) {
    Source target = getDestination(op, at(i), b.indices);
    if (range) {
      Index place = linearize(target.index, b.indices.shapeOf(target.tensor)) - range->first;
      target.conditions.append({place, Index(range->second - 1) - place});
    }
    b.when(target.conditions, [&] { applyUpdates(b, op, outputs, at(i), target.index); });
  };
  auto getPlace = [&](const Index &i) {
    Source target = getDestination(op, at(i), b.indices);
    return b.emit(linearize(target.index, b.indices.shapeOf(target.tensor)));
  };
  auto stageAll = [&](const Index &begin, const Index &end) {
    b.loop(begin, end, [&](const Index &trip) { stage(outputs.front(), at, trip * width); });
    return Values();
  };
  auto probe = [&](const Index &block) {
    Index begin = block * kVectorsPerProbe, end = min(begin + kVectorsPerProbe, vectors);
    auto applyEach = [&] {
      b.loop(begin * width, end * width, applyOne);
      return Values();
    };
    // Two neighbours may share a place by chance.
    Value place = getPlace(begin * width);
    Value isRun = arith::AndIOp::create(b, emitEquals(b, place, getPlace(begin * width + 1)),
                                        emitEquals(b, place, getPlace(begin * width + 2)));
    b.branch(isRun, {}, [&] { return stageAll(begin, end); }, applyEach);
  };
  if (method == Bins)
    fillBins(outputs.front(), at, vectors);
  else if (method == Probed)
    b.loop(0, ceilDiv(vectors, kVectorsPerProbe), probe);
  else
    stageAll(0, vectors);
  b.loop(vectors * width, count, applyOne);
}

/// A vector of `place`, as integers of `type`, with -1 for the updates that are dropped.
static Value emitKeys(Evaluator &b, const Source &target, const Index &place, Type type,
                      int64_t width) {
  auto narrow = [&](const Index &index) {
    return b.splat(b.convert(b.emit(index), b.getI64Type(), type), width);
  };
  return b.select(b.emitConditions(target.conditions), narrow(place), narrow(-1));
}

void ScatterLine::fillBins(const Stage::Output &output, Position at, const Index &vectors) const {
  Region &body = op.getUpdateComputation();
  Type element = getElementTypeOrSelf(output.tensor), i32 = b.getI32Type();
  int64_t indexed = getIndexedDims(op).front();
  int64_t bins = *b.indices.shapeOf(output.tensor)[indexed].getConstant();
  Index lanes = b.indices.lanes(width);
  Values totals(bins, b.splat(emitElementConstant(b, Reducer(body).getIdentity(), element), width));
  totals = b.loop(0, vectors, totals, [&](const Index &trip, ValueRange before) {
    Indices index = at(trip * width + lanes);
    Source target = getDestination(op, index, b.indices);
    Value keys = emitKeys(b, target, target.index[indexed], i32, width);
    Value terms = b.evaluate(op.getUpdates().front(), index);
    Values after;
    for (auto [bin, total] : llvm::enumerate(before))
      after.push_back(b.select(emitEquals(b, keys, arith::ConstantIntOp::create(b, i32, bin)),
                               b.apply(body, {total, terms}).front(), total));
    return after;
  });

  Value memory = b.scratch(bins * width * getElementBytes(element));
  for (auto [bin, total] : llvm::enumerate(totals))
    b.store(total, memory, lanes + int64_t(bin) * width, element);
  Indices place = getDestination(op, at(0), b.indices).index;
  b.loop(0, bins, [&](const Index &bin) {
    place[indexed] = bin;
    Values total =
        b.loop(0, width, output.load(b, place), [&](const Index &lane, ValueRange sofar) {
          return b.apply(body, {sofar[0], b.load(memory, bin * width + lane, element)});
        });
    output.store(b, total.front(), place);
  });
}

void ScatterLine::stage(const Stage::Output &output, Position at, const Index &start) const {
  Region &body = op.getUpdateComputation();
  Indices shape = b.indices.shapeOf(output.tensor);
  Interval offsets{0, (product(shape) - 1).getRange().max};
  Type element = getElementTypeOrSelf(output.tensor), i64 = b.getI64Type();
  Type key = offsets.max <= INT32_MAX ? b.getI32Type() : i64;
  Value keyMemory = b.scratch(width * getElementBytes(key));
  Value termMemory = b.scratch(width * getElementBytes(element));
  Index lanes = b.indices.lanes(width);

  auto without = [&](Value set, Value others) -> Value {
    return arith::AndIOp::create(b, set, arith::XOrIOp::create(b, others, b.emit(-1)));
  };
  auto getEarlier = [&](Value vector, int64_t distance) {
    return b.pickLanes(vector, llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
                         return (lane + width - distance) % width;
                       }));
  };

  Indices index = at(start + lanes);
  Source target = getDestination(op, index, b.indices);
  Value keys = emitKeys(b, target, linearize(target.index, shape), key, width);
  Value terms = b.splat(b.evaluate(op.getUpdates().front(), index), width);
  auto getKeys = [&](const Index &value) {
    return b.splat(b.convert(b.emit(value), i64, key), width);
  };
  Value pending = toLaneSet(
      b, range ? arith::CmpIOp::create(b, arith::CmpIPredicate::ult,
                                       arith::SubIOp::create(b, keys, getKeys(range->first)),
                                       getKeys(range->second))
               : b.splat(b.emitConditions(target.conditions), width));
  if (method != Staged) {
    // A scan within each run leaves its total in its last lane.
    Value follows = without(toLaneSet(b, emitEquals(b, keys, getEarlier(keys, 1))), b.emit(1));
    pending = without(pending, arith::ShRUIOp::create(b, follows, b.emit(1)));
    for (int64_t distance = 1; distance < width; distance *= 2) {
      terms = b.select(toFlags(b, follows, width),
                       b.apply(body, {getEarlier(terms, distance), terms}).front(), terms);
      follows =
          arith::AndIOp::create(b, follows, arith::ShLIOp::create(b, follows, b.emit(distance)));
    }
  }
  b.store(keys, keyMemory, lanes, key);
  b.store(terms, termMemory, lanes, element);
  forLanes(b, pending, width, {}, [&](const Index &lane, ValueRange) {
    Index offset = b.indices.variable(offsets, b.convert(b.load(keyMemory, lane, key), key, i64));
    Value old = b.load(output.buffer.pointer, offset, element);
    b.store(b.apply(body, {old, b.load(termMemory, lane, element)}).front(), output.buffer.pointer,
            offset, element);
    return Values();
  });
}
