#include "Dialect/StableHLO/Window.h"
#include "Dialect/Tenon/Extents.h"
#include "Targets/Cpu/Loops/Nest.h"
#include "Targets/Cpu/Loops/Scatter.h"
#include "Targets/Cpu/Loops/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

/// The instructions that keep track of the element that a window selects, at each tap.
static constexpr double kUpdateCost = 4;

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

/// The element of the window at `index` that `op` selects, as the i32 position that its point has
/// in the shape `frame`; -1 if the window is all padding.
static Value selectInWindow(Evaluator &b, stablehlo::SelectAndScatterOp op, ArrayRef<Index> index,
                            ArrayRef<Index> frame) {
  Indices window = getTermShape(op, b.indices);
  int64_t width = getWidth(index);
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
    return {update(best[0], asI32(linearize(point, frame))), update(best[1], element)};
  })[0];
}

/// A nest over the source, in which windows that overlap take turns.
static Nest makeSourceNest(Evaluator &b, stablehlo::SelectAndScatterOp op) {
  Nest nest(b.indices.shapeOf(op.getSource()));
  for (auto [dim, axis] : llvm::enumerate(stablehlo::Window::of(op).axes))
    if (axis.overlaps())
      nest.roles[dim] = Role::Ordered;
  return nest;
}

/// Whether one scalar update for each window costs less than one in vectors for each of its taps.
/// Those vectors run along the dimensions behind the window.
static bool prefersSingleUpdates(Evaluator &b, stablehlo::SelectAndScatterOp op) {
  // The updates in vectors that cost as much as a scalar one, with finding its place.
  constexpr double kVectorsPerScalar = 1.5;
  Indices shape = b.indices.shapeOf(op), window = getTermShape(op, b.indices);
  std::optional<int64_t> size = product(shape).getConstant();
  size_t behind =
      llvm::find_if(llvm::reverse(window), [](const Index &taps) { return taps != 1; }) -
      window.rbegin();
  double lanes = std::min<double>(estimate(product(ArrayRef(shape).take_back(behind))),
                                  b.target.vectorBytes / 4.0);
  return size && *size <= INT32_MAX / estimate(product(window)) &&
         estimate(product(window)) > kVectorsPerScalar * lanes;
}

/// Selects in all windows at once, on any axis and any thread, and then scatters.
static void selectThenScatter(Evaluator &b, const Stage &stage, stablehlo::SelectAndScatterOp op) {
  Indices shape = b.indices.shapeOf(op), window = getTermShape(op, b.indices);
  Nest select(b.indices.shapeOf(op.getSource()));
  Type i32 = b.getI32Type(), element = getElementTypeOrSelf(op);
  Value memory = b.scratch(product(select.shape) * int64_t(sizeof(int32_t)));
  // A source that is not in memory is computed here, where there are vectors.
  Value source = op.getSource();
  Value computed =
      b.isBound(source) ? Value() : b.scratch(product(select.shape) * getElementBytes(element));
  select.onlyStores = true;
  select.visit = [&](ArrayRef<Index> index) {
    b.store(selectInWindow(b, op, index, shape), memory, linearize(index, select.shape), i32);
    if (computed)
      b.store(b.evaluate(source, index), computed, linearize(index, select.shape), element);
  };
  select.trace = [&](Trace &trace, ArrayRef<Index> index) {
    if (computed)
      trace.read(source, index);
    trace.write(source, index);
    trace.repeats = estimate(product(window));
    trace.read(getTerm(op, index, b.indices.counters(window), b.indices).front());
    trace.apply(op.getSelect());
    trace.cost += kUpdateCost * trace.repeats;
  };
  emitNest(b, stage, select);
  if (computed)
    b.bind(source, {computed});

  auto getCorner = [&](ArrayRef<Index> index) {
    Indices corner;
    for (auto [axis, place] : llvm::zip_equal(stablehlo::Window::of(op).axes, index))
      corner.push_back(axis.locate(place, Index()));
    return corner;
  };
  Nest scatter = makeSourceNest(b, op);
  scatter.mayVectorize = false;
  scatter.visit = [&](ArrayRef<Index> index) {
    Value selected = b.load(memory, linearize(index, scatter.shape), i32);
    Index distance = b.indices.variable({-1, INT32_MAX}, b.convert(selected, i32, b.getI64Type()));
    b.when({distance}, [&] {
      Value pointer = stage.outputs.front().buffer.pointer;
      Index offset = linearize(getCorner(index), shape) + distance;
      Values operands = {b.load(pointer, offset, element), b.evaluate(op.getSource(), index)};
      b.store(b.apply(op.getScatter(), operands).front(), pointer, offset, element);
    });
  };
  scatter.trace = [&](Trace &trace, ArrayRef<Index> index) {
    trace.read(op.getSource(), index);
    trace.apply(op.getScatter());
    trace.write(op, getCorner(index));
    trace.cost += kUpdateCost;
  };
  emitNest(b, stage, scatter);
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

  if (stage.optimize && prefersSingleUpdates(b, op))
    return selectThenScatter(b, stage, op);
  Indices window = getTermShape(op, b.indices);
  Nest nest = makeSourceNest(b, op);
  nest.visit = [&](ArrayRef<Index> index) {
    int64_t width = getWidth(index);
    Value selected = selectInWindow(b, op, index, window);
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
