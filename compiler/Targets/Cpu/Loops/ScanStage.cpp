#include "Codegen/Kernel/Sums.h"
#include "Core/Ops/Reducers.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Tenon.h"
#include "Targets/Cpu/Loops/Nest.h"
#include "Targets/Cpu/Loops/Stages.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tenon;

/// Up to so many scans that lie side by side keep their totals in registers.
static constexpr int64_t kMaxCarriedScans = 32;
/// Fewer elements than this at the end of a row are scanned one by one.
static constexpr int64_t kMinScannedLanes = 4;

/// `index` with the scan's `step`-th element in place of its coordinate along the scan.
static Indices atStep(Evaluator &b, ScanOp op, ArrayRef<Index> index, const Index &step) {
  Indices moved(index);
  Index length = b.indices.shapeOf(op)[op.getDimension()];
  moved[op.getDimension()] = op.getReverse() ? length - 1 - step : step;
  return moved;
}

/// One step of a scan, which combines `element` with the result stored before it.
static void takeStep(Evaluator &b, ScanOp op, const Stage::Output &output, ArrayRef<Index> index,
                     Value element) {
  const Index &step = index[op.getDimension()];
  auto combine = [&] {
    return b.apply(op.getRegion(), {output.load(b, atStep(b, op, index, step - 1)), element});
  };
  Values total = b.branch(b.emitConditions(step - 1), element.getType(), combine,
                          [&] { return Values{element}; });
  output.store(b, total.front(), atStep(b, op, index, step));
}

/// One step of a blocked sum. The result before the block is its total so far, and the block's own
/// sum waits in the place of the next result.
static void takeBlockedStep(Evaluator &b, ScanOp op, const Stage::Output &output,
                            ArrayRef<Index> index, Value element) {
  const Index &step = index[op.getDimension()];
  Type type = getElementTypeOrSelf(op);
  auto loadIf = [&](const Index &condition, const Index &place) {
    return b.branch(
        b.emitConditions(condition), element.getType(),
        [&] { return Values{output.load(b, atStep(b, op, index, place))}; },
        [&] { return Values{emitEmptySum(b, type, getWidth(element))}; })[0];
  };
  Index first = step - mod(step, kMaxChain);
  Value total = loadIf(first - 1, first - 1);
  Value block = emitSum(b, loadIf(step - 1, step), element, type);
  Value sum = emitSum(b, total, block, type);
  Values waiting = b.branch(
      b.emitConditions(step - first - (kMaxChain - 1)), element.getType(),
      [&] { return Values{emitRemainder(b, total, block, sum, type)}; },
      [&] { return Values{block}; });
  Index last = b.indices.shapeOf(op)[op.getDimension()] - 1;
  output.store(b, waiting.front(), atStep(b, op, index, min(step + 1, last)));
  output.store(b, sum, atStep(b, op, index, step));
}

/// Each element combines with those stored before it, so vectors run across scans.
static void emitInOrder(Evaluator &b, const Stage &stage, ScanOp op) {
  Nest nest(b.indices.shapeOf(op));
  nest.roles[op.getDimension()] = Role::Ordered;
  bool isBlocked = Reducer(op.getRegion()).getBlockedType() &&
                   countTrips(nest.shape[op.getDimension()]) > kMaxChain;
  b.note("scan-in-order");
  b.note("blocked-scan", isBlocked);
  nest.visit = [&](ArrayRef<Index> index) {
    // The next step reads what this one stores.
    llvm::SaveAndRestore plain(b.masksEdges, false);
    Indices here = atStep(b, op, index, index[op.getDimension()]);
    Value element = b.splat(b.evaluate(op.getInput(), here), getWidth(index));
    (isBlocked ? takeBlockedStep : takeStep)(b, op, stage.outputs.front(), index, element);
  };
  nest.trace = [&](Trace &trace, ArrayRef<Index> index) {
    Indices here = atStep(b, op, index, index[op.getDimension()]);
    trace.read(op.getInput(), here);
    trace.apply(op.getRegion());
    trace.write(op, here);
  };
  emitNest(b, stage, nest);
}

/// Scans the lanes of `value` in a logarithmic number of steps.
static Value scanLanes(Evaluator &b, ScanOp op, Value value, Value identity) {
  int64_t width = getWidth(value);
  for (int64_t shift = 1; shift < width; shift *= 2) {
    auto mask = llvm::to_vector(llvm::seq(width - shift, 2 * width - shift));
    Value earlier = shuffleLanes(b, b.splat(identity, width), value, mask);
    value = b.apply(op.getRegion(), {earlier, value}).front();
  }
  return value;
}

/// Carries the totals in registers. Vectors run along a scan whose elements are adjacent, and
/// otherwise across the few that lie side by side.
static void emitCarried(Evaluator &b, const Stage &stage, ScanOp op, bool isAdjacent) {
  b.note("scan-along-rows", isAdjacent);
  b.note("scan-in-order", !isAdjacent);
  Indices shape = b.indices.shapeOf(op);
  Index length = std::exchange(shape[op.getDimension()], 1);
  int64_t width = 1;
  Nest nest(shape);
  nest.mayVectorize = !isAdjacent;
  nest.mayMakeTasks = isAdjacent || product(ArrayRef(shape).take_front(op.getDimension())) != 1;
  nest.trace = [&](Trace &trace, ArrayRef<Index> index) {
    Indices here = atStep(b, op, index, b.indices.counter(length));
    trace.repeats = estimate(length) / 2;
    trace.read(op.getInput(), here);
    trace.apply(op.getRegion());
    trace.write(op, here);
    width = isAdjacent ? trace.getLanes(b.target.vectorBytes) : 1;
  };
  nest.visit = [&](ArrayRef<Index> index) {
    b.noteWidth(width);
    Reducer reducer(op.getRegion());
    Type type = getElementTypeOrSelf(op);
    int64_t scans = getWidth(index);
    Value identity = b.splat(emitElementConstant(b, reducer.getIdentity(), type), scans);
    // Scans whole vectors from `start` on. If there is a `total`, it is added to each result.
    auto scan = [&](const Index &start, const Index &trips, int64_t lanes, Value carry,
                    Value total = {}) {
      auto step = [&](const Index &trip, ValueRange before) -> Values {
        Indices here = atStep(b, op, index, start + trip * lanes + b.indices.lanes(lanes));
        Value own = b.splat(b.evaluate(op.getInput(), here), lanes);
        if (lanes > 1)
          own = scanLanes(b, op, own, identity);
        Values result = b.apply(op.getRegion(), {before[0], own});
        stage.outputs.front().store(b, total ? emitSum(b, total, result[0], type) : result[0],
                                    here);
        if (lanes == 1)
          return result;
        // The result's last lane is the same, but the next step would wait for its shuffle.
        return b.apply(op.getRegion(),
                       {before[0], b.pickLanes(own, SmallVector<int64_t>(lanes, lanes - 1))});
      };
      Value after = b.loop(0, trips, b.splat(carry, lanes), step).front();
      return lanes > 1 ? b.pickLanes(after, int64_t(0)) : after;
    };
    Index vectors = floorDiv(length, width);
    auto scanBlock = [&](const Index &number, ValueRange before) -> Values {
      Index first = number * kMaxChain;
      Value block =
          scan(first * width, min(vectors - first, kMaxChain), width, before[1], before[0]);
      Value sum = emitSum(b, before[0], block, type);
      return {sum, emitRemainder(b, before[0], block, sum, type)};
    };
    bool isBlocked = reducer.getBlockedType() && countTrips(vectors) > kMaxChain;
    b.note("blocked-scan", isBlocked);
    Value carry = isBlocked
                      ? b.loop(0, ceilDiv(vectors, kMaxChain), {identity, identity}, scanBlock)[0]
                      : scan(0, vectors, width, identity);
    Index rest = mod(length, width);
    int64_t lanes = rest.getConstant().value_or(0) >= kMinScannedLanes ? *rest.getConstant() : 1;
    scan(vectors * width, floorDiv(rest, lanes), lanes, carry);
  };
  emitNest(b, stage, nest);
}

void tenon::emitScanStage(Evaluator &b, const Stage &stage) {
  auto op = stage.outputs.front().tensor.getDefiningOp<ScanOp>();
  Indices shape = b.indices.shapeOf(op);
  Index scans = product(ArrayRef(shape).drop_front(op.getDimension() + 1));
  if (stage.optimize && scans.getRange().max <= kMaxCarriedScans &&
      Reducer(op.getRegion()).mayReorder())
    return emitCarried(b, stage, op, /*isAdjacent=*/scans == 1);
  emitInOrder(b, stage, op);
}
