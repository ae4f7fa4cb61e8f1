#include "Dialect/StableHLO/Window.h"
#include "Targets/Cpu/Loops/Nest.h"
#include "Targets/Cpu/Loops/Scatter.h"
#include "Targets/Cpu/Loops/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace tenon;

static void emitUpdateSlice(Evaluator &b, const Stage &stage, stablehlo::DynamicUpdateSliceOp op) {
  Nest nest(b.indices.shapeOf(op.getUpdate()));
  nest.onlyStores = true;
  nest.visit = [&](ArrayRef<Index> index) {
    Value element = b.evaluate(op.getUpdate(), index);
    stage.outputs[0].store(b, element, getDestination(op, index, b.indices).index);
  };
  nest.trace = [&](Trace &trace, ArrayRef<Index> index) {
    trace.read(op.getUpdate(), index);
    trace.write(op, getDestination(op, index, b.indices).index);
  };
  emitNest(b, stage, nest);
}

/// The position in the window at `index` that `op` selects, as an i32; -1 if it is all padding.
static Value selectInWindow(Evaluator &b, stablehlo::SelectAndScatterOp op, ArrayRef<Index> index,
                            int64_t width) {
  Indices window = getTermShape(op, b.indices);
  auto asI32 = [&](const Index &value) {
    return b.splat(b.convert(b.emit(value), b.getI64Type(), b.getI32Type()), width);
  };
  Values start = {asI32(-1), b.splat(b.evaluate(op.getInitValue(), {}), width)};
  return b.sweep(window, start, [&](ArrayRef<Index> point, ValueRange best) -> Values {
    Source candidate = getTerm(op, index, point, b.indices).front();
    Value element = b.evaluate(candidate.tensor, candidate.index);
    Value hasBest = arith::CmpIOp::create(b, arith::CmpIPredicate::sge, best[0], asI32(0));
    Value keeps = arith::AndIOp::create(b, hasBest, b.apply(op.getSelect(), {best[1], element})[0]);
    Value isInside = b.emitConditions(candidate.conditions);
    auto update = [&](Value old, Value next) {
      return b.select(isInside, b.select(keeps, old, next), old);
    };
    return {update(best[0], asI32(linearize(point, window))), update(best[1], element)};
  })[0];
}

static void emitSelectAndScatter(Evaluator &b, const Stage &stage,
                                 stablehlo::SelectAndScatterOp op) {
  const Stage::Output &output = stage.outputs.front();
  b.note("select-and-scatter");
  Nest fill(b.indices.shapeOf(op));
  fill.visit = [&](ArrayRef<Index> index) {
    output.store(b, b.evaluate(op.getInitValue(), {}), index);
  };
  fill.trace = [&](Trace &trace, ArrayRef<Index> index) { trace.write(op, index); };
  emitNest(b, stage, fill);

  Indices window = getTermShape(op, b.indices);
  Nest nest(b.indices.shapeOf(op.getSource()));
  for (auto [dim, axis] : llvm::enumerate(stablehlo::Window::of(op).axes))
    if (axis.overlaps())
      nest.roles[dim] = Role::Ordered;
  nest.visit = [&](ArrayRef<Index> index) {
    int64_t width = getWidth(index);
    Value selected = selectInWindow(b, op, index, width);
    Value source = b.evaluate(op.getSource(), index);
    b.sweep(window, {}, [&](ArrayRef<Index> point, ValueRange) {
      Source target = getTerm(op, index, point, b.indices).front();
      b.when(target.conditions, [&] {
        Value here = b.convert(b.emit(linearize(point, window)), b.getI64Type(), b.getI32Type());
        Value isSelected =
            arith::CmpIOp::create(b, arith::CmpIPredicate::eq, selected, b.splat(here, width));
        Value old = output.load(b, target.index);
        Value next = b.apply(op.getScatter(), {old, source}).front();
        output.store(b, b.select(isSelected, next, old), target.index);
      });
      return Values();
    });
  };
  nest.trace = [&](Trace &trace, ArrayRef<Index> index) {
    trace.read(op.getSource(), index);
    trace.repeats = estimate(product(window));
    Source target = getTerm(op, index, b.indices.counters(window), b.indices).front();
    trace.branch(target.conditions);
    trace.read(target.tensor, target.index);
    trace.apply(op.getSelect());
    trace.apply(op.getScatter());
    trace.write(op, target.index);
  };
  emitNest(b, stage, nest);
}

void tenon::emitScatterStage(Evaluator &b, const Stage &stage) {
  Operation *op = stage.outputs.front().tensor.getDefiningOp();
  if (auto update = dyn_cast<stablehlo::DynamicUpdateSliceOp>(op))
    return emitUpdateSlice(b, stage, update);
  if (auto scatter = dyn_cast<stablehlo::ScatterOp>(op))
    return emitScatter(b, stage, scatter);
  emitSelectAndScatter(b, stage, cast<stablehlo::SelectAndScatterOp>(op));
}
