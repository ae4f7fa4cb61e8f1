// Ops whose steps depend on each other, as scf loops that carry tensors.
#include "Core/Linalg/Forms.h"
#include "Core/Ops/Queries.h"
#include "Core/Scalar/Apply.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tenon::to_linalg {

using Point = Builder::Point;

static Values readAll(Builder &b, ValueRange tensors, Point index) {
  return llvm::map_to_vector(tensors, [&](Value tensor) { return b.read(tensor, index); });
}

static Values writeAll(Builder &b, ValueRange elements, ValueRange tensors, Point index) {
  Values written;
  for (auto [element, tensor] : llvm::zip_equal(elements, tensors))
    written.push_back(b.write(element, tensor, index));
  return written;
}

static Values getSignless(Builder &b, ValueRange tensors) {
  return llvm::map_to_vector(tensors, [&](Value tensor) { return b.signless(tensor); });
}

static Indices moveTo(Point index, int64_t dim, const Index &coordinate) {
  Indices moved(index);
  moved[dim] = coordinate;
  return moved;
}

Values buildScatter(Builder &b, stablehlo::ScatterOp op) {
  auto update = [&](Point index, ValueRange results) {
    Source target = getDestination(op, index, b.indices);
    return b.when(target.conditions, results, [&] {
      Values arguments = readAll(b, results, target.index);
      arguments.append(readAll(b, op.getUpdates(), index));
      return writeAll(b, applyRegion(b, op.getUpdateComputation(), arguments), results,
                      target.index);
    });
  };
  return b.sweep(b.indices.shapeOf(op.getUpdates().front()), getSignless(b, op.getInputs()),
                 update);
}

/// The row-major position in the operand that the window at `index` selects; -1 in padding alone.
static Index selectInWindow(Builder &b, stablehlo::SelectAndScatterOp op, Point index) {
  Indices shape = b.indices.shapeOf(op);
  auto compare = [&](Point point, ValueRange best) {
    Source candidate = getTerm(op, index, point, b.indices).front();
    return b.when(candidate.conditions, best, [&] {
      Value element = b.read(candidate.tensor, candidate.index);
      Value hasBest = b.emitConditions(b.indices.variable({}, best[0]));
      Value keeps =
          arith::AndIOp::create(b, hasBest, applyRegion(b, op.getSelect(), {best[1], element})[0]);
      return Values{b.select(keeps, best[0], b.emit(linearize(candidate.index, shape))),
                    b.select(keeps, best[1], element)};
    });
  };
  Values none = {b.emit(-1), b.read(op.getInitValue())};
  return b.indices.variable({.min = -1}, b.sweep(getTermShape(op, b.indices), none, compare)[0]);
}

Value buildSelectAndScatter(Builder &b, stablehlo::SelectAndScatterOp op) {
  auto update = [&](Point index, ValueRange result) {
    Index selected = selectInWindow(b, op, index);
    return b.when(selected, result, [&] {
      Indices at = delinearize(max(selected, 0), b.indices.shapeOf(op));
      Values arguments = {b.read(result[0], at), b.read(op.getSource(), index)};
      return writeAll(b, applyRegion(b, op.getScatter(), arguments), result, at);
    });
  };
  Value initial = b.fill(getSizes(op), b.read(op.getInitValue()));
  return b.sweep(b.indices.shapeOf(op.getSource()), initial, update)[0];
}

Value buildScan(Builder &b, ScanOp op) {
  int64_t dim = op.getDimension(), length = getSizes(op)[dim];
  // Each element but the first of its line combines with the one before it.
  auto combine = [&](Point index, ValueRange result) {
    auto at = [&](const Index &step) {
      return moveTo(index, dim, op.getReverse() ? length - 1 - step : step);
    };
    Indices here = at(index[dim] + 1);
    Values arguments = {b.read(result[0], at(index[dim])), b.read(result[0], here)};
    return writeAll(b, applyRegion(b, op.getRegion(), arguments), result, here);
  };
  return b.sweep(moveTo(b.indices.shapeOf(op), dim, length - 1), b.signless(op.getInput()),
                 combine)[0];
}

/// Merges the sorted runs of `from` that meet at `middle`, in one line, into the same place in
/// `to`.
static Values merge(Builder &b, stablehlo::SortOp op, Point line, ValueRange from, Values to,
                    const Index &begin, const Index &middle, const Index &end) {
  auto at = [&](const Index &position) { return moveTo(line, op.getDimension(), position); };
  to.push_back(b.emit(begin));
  to = b.loop(begin, end, to, [&](const Index &next, ValueRange carried) {
    Index left = b.indices.variable({.min = 0}, carried.back()), right = middle + next - left;
    Values lefts = readAll(b, from, at(min(left, end - 1)));
    Values rights = readAll(b, from, at(min(right, end - 1)));
    Values arguments, taken;
    for (auto [first, second] : llvm::zip_equal(rights, lefts))
      arguments.append({first, second});
    Value isRightFirst = applyRegion(b, op.getComparator(), arguments)[0];
    isRightFirst = arith::AndIOp::create(b, b.emitConditions(end - 1 - right), isRightFirst);
    Value takesRight = arith::OrIOp::create(b, b.emitConditions(left - middle), isRightFirst);
    for (auto [first, second] : llvm::zip_equal(rights, lefts))
      taken.push_back(b.select(takesRight, first, second));
    Values written = writeAll(b, taken, carried.drop_back(), at(next));
    written.push_back(b.select(takesRight, carried.back(), b.emit(left + 1)));
    return written;
  });
  to.pop_back();
  return to;
}

/// A stable, bottom-up merge sort.
Values buildSort(Builder &b, stablehlo::SortOp op) {
  Value first = op->getOperand(0);
  int64_t dim = op.getDimension(), length = getSizes(first)[dim];
  auto mergeRuns = [&](const Index &pass, ValueRange from) {
    Value one = b.emit(1);
    Index run = b.indices.variable({1, length}, arith::ShLIOp::create(b, one, b.emit(pass)));
    Values to = llvm::map_to_vector(
        from, [&](Value tensor) { return b.empty(getSizes(tensor), getElementType(tensor)); });
    Indices pairs = moveTo(b.indices.shapeOf(first), dim, ceilDiv(length, run * 2));
    return b.sweep(pairs, to, [&](Point index, ValueRange merged) {
      Index begin = index[dim] * run * 2;
      return merge(b, op, index, from, merged, begin, min(begin + run, length),
                   min(begin + run * 2, length));
    });
  };
  return b.loop(0, llvm::Log2_64_Ceil(length), getSignless(b, op->getOperands()), mergeRuns);
}

} // namespace tenon::to_linalg
