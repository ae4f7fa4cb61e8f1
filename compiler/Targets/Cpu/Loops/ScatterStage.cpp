#include "Core/Ops/Invariant.h"
#include "Core/Ops/Reducers.h"
#include "Core/Scalar/Apply.h"
#include "Dialect/StableHLO/Window.h"
#include "Dialect/Tenon/Extents.h"
#include "Targets/Cpu/Loops/Nest.h"
#include "Targets/Cpu/Loops/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

static void emitUpdateSlice(Evaluator &b, const Stage &stage, stablehlo::DynamicUpdateSliceOp op) {
  Nest nest(b.indices.shapeOf(op.getUpdate()));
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

/// Runs `visit` with the index of each update that is not dropped, and with where it goes.
static void forUpdates(Evaluator &b, const Stage &stage, stablehlo::ScatterOp op,
                       function_ref<void(ArrayRef<Index> update, ArrayRef<Index> target)> visit) {
  Nest nest(b.indices.shapeOf(op.getUpdates().front()));
  // Updates that differ along a dimension cannot collide if it is a coordinate of the destination.
  Indices point = b.indices.counters(nest.shape);
  Indices destination = getDestination(op, point, b.indices).index;
  for (auto [role, counter] : llvm::zip_equal(nest.roles, point))
    role = llvm::is_contained(destination, counter) ? Role::Parallel : Role::Ordered;

  nest.visit = [&](ArrayRef<Index> index) {
    Source target = getDestination(op, index, b.indices);
    b.when(target.conditions, [&] { visit(index, target.index); });
  };
  nest.trace = [&](Trace &trace, ArrayRef<Index> index) {
    Source target = getDestination(op, index, b.indices);
    trace.branch(target.conditions);
    trace.apply(op.getUpdateComputation());
    for (auto [update, result] : llvm::zip_equal(op.getUpdates(), op.getResults())) {
      trace.read(update, index);
      trace.write(result, target.index);
    }
  };
  emitNest(b, stage, nest);
}

/// Few updates of a large tensor of narrow floats. Only the elements that they reach are widened,
/// so the rest of the scratch memory is never touched.
static void emitWidenedScatter(Evaluator &b, const Stage &stage, stablehlo::ScatterOp op,
                               Type wide) {
  b.note("widened-scatter");
  const Stage::Output &output = stage.outputs.front();
  Type narrow = getElementTypeOrSelf(output.tensor);
  Indices shape = b.indices.shapeOf(output.tensor);
  Value sums = b.scratch(product(shape) * getElementBytes(wide));
  forUpdates(b, stage, op, [&](ArrayRef<Index>, ArrayRef<Index> target) {
    b.store(b.convert(output.load(b, target), narrow, wide), sums, linearize(target, shape), wide);
  });
  Operation *combiner = Reducer(op.getUpdateComputation()).getCombiner();
  ensure(combiner, op.getLoc(), "any other scatter to have been widened whole");
  forUpdates(b, stage, op, [&](ArrayRef<Index> update, ArrayRef<Index> target) {
    Values operands = {b.load(sums, linearize(target, shape), wide),
                       b.convert(b.evaluate(op.getUpdates().front(), update), narrow, wide)};
    b.matchWidths(operands);
    b.store(applyElementOp(b, combiner->getName().getStringRef(), operands, wide, wide), sums,
            linearize(target, shape), wide);
  });
  forUpdates(b, stage, op, [&](ArrayRef<Index>, ArrayRef<Index> target) {
    output.store(b, b.convert(b.load(sums, linearize(target, shape), wide), wide, narrow), target);
  });
}

static void emitScatter(Evaluator &b, const Stage &stage, stablehlo::ScatterOp op) {
  b.note("scatter");
  if (Type wide = getWiderSumType(op, getElementTypeOrSelf(op.getResult(0))))
    return emitWidenedScatter(b, stage, op, wide);
  forUpdates(b, stage, op, [&](ArrayRef<Index> update, ArrayRef<Index> target) {
    Values arguments;
    for (const Stage::Output &output : stage.outputs)
      arguments.push_back(output.load(b, target));
    for (Value updates : op.getUpdates())
      arguments.push_back(b.evaluate(updates, update));
    Values elements = b.apply(op.getUpdateComputation(), arguments);
    for (auto [output, element] : llvm::zip_equal(stage.outputs, elements))
      output.store(b, element, target);
  });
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
