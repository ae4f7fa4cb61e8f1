#include "Emit/Kernel/Emitters.h"
#include "Emit/Kernel/Nest.h"
#include "Index/Reducers.h"
#include "Scalar/ElementOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

/// `index` with the scan's `step`-th element in place of its coordinate along the scan.
static Indices atStep(Evaluator &b, ScanOp op, ArrayRef<Index> index, const Index &step) {
  Indices moved(index);
  Index length = b.indices.shapeOf(op)[op.getDimension()];
  moved[op.getDimension()] = op.getReverse() ? length - 1 - step : step;
  return moved;
}

/// Each element combines with the one stored before it, so vectors run across scans.
static void emitInOrder(Evaluator &b, const Stage &stage, ScanOp op) {
  b.note("scan-in-order");
  const Stage::Output &output = stage.outputs.front();
  Nest nest(b.indices.shapeOf(op));
  nest.roles[op.getDimension()] = Role::Ordered;
  nest.visit = [&](ArrayRef<Index> index) {
    const Index &step = index[op.getDimension()];
    Indices here = atStep(b, op, index, step);
    Value element = b.splat(b.evaluate(op.getInput(), here), getWidth(index));
    auto combine = [&] {
      return b.apply(op.getRegion(), {output.load(b, atStep(b, op, index, step - 1)), element});
    };
    Values total = b.branch(b.emitConditions(step - 1), element.getType(), combine,
                            [&] { return Values{element}; });
    output.store(b, total.front(), here);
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

/// Vectors run along a scan whose elements are adjacent.
static void emitAlongRows(Evaluator &b, const Stage &stage, ScanOp op) {
  b.note("scan-along-rows");
  Indices shape = b.indices.shapeOf(op);
  Index length = std::exchange(shape[op.getDimension()], 1);
  int64_t width = 1;
  Nest nest(shape);
  nest.mayVectorize = false;
  nest.trace = [&](Trace &trace, ArrayRef<Index> index) {
    Indices here = atStep(b, op, index, b.indices.counter(length));
    trace.repeats = estimate(length) / 2;
    trace.read(op.getInput(), here);
    trace.apply(op.getRegion());
    trace.write(op, here);
    width = trace.getLanes(b.target.vectorBytes);
  };
  nest.visit = [&](ArrayRef<Index> index) {
    Value identity = emitElementConstant(b, getIdentity(op.getRegion()), getElementTypeOrSelf(op));
    auto scan = [&](const Index &start, const Index &trips, int64_t lanes, Value carry) {
      return b.loop(0, trips, carry, [&](const Index &trip, ValueRange before) -> Values {
        Indices here = atStep(b, op, index, start + trip * lanes + b.indices.lanes(lanes));
        Value own = scanLanes(b, op, b.splat(b.evaluate(op.getInput(), here), lanes), identity);
        Value total = b.apply(op.getRegion(), {before[0], own}).front();
        stage.outputs.front().store(b, total, here);
        return {b.pickLanes(total, lanes - 1)};
      })[0];
    };
    Index vectors = floorDiv(length, width);
    scan(vectors * width, mod(length, width), 1, scan(0, vectors, width, identity));
  };
  emitNest(b, stage, nest);
}

void tenon::emitScanStage(Evaluator &b, const Stage &stage) {
  auto op = stage.outputs.front().tensor.getDefiningOp<ScanOp>();
  Indices shape = b.indices.shapeOf(op);
  bool isAdjacent = product(ArrayRef(shape).drop_front(op.getDimension() + 1)) == 1;
  if (stage.optimize && isAdjacent && getIdentity(op.getRegion()))
    return emitAlongRows(b, stage, op);
  emitInOrder(b, stage, op);
}
