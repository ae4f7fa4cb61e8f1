// A stable bottom-up merge sort with the comparator inlined. Its loops have fixed trip counts, so
// a comparator that is no ordering can spoil the order but not the memory.
#include "Dialect/Tenon/Extents.h"
#include "Emit/Kernel/Emitters.h"
#include "Emit/Kernel/Nest.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

namespace {
/// Sorts one row of all operands, between the two halves of a scratch buffer for each.
class RowSorter {
public:
  RowSorter(Evaluator &b, stablehlo::SortOp op, const Index &length)
      : b(b), op(op), length(length) {
    for (Value input : op.getInputs()) {
      Type element = getElementTypeOrSelf(input);
      columns.push_back({b.scratch(length * (2 * getElementBytes(element))), element});
    }
  }

  Value get(size_t operand, const Index &position) {
    return b.load(columns[operand].pointer, position, columns[operand].element);
  }
  void set(size_t operand, const Index &position, Value element) {
    b.store(element, columns[operand].pointer, position, columns[operand].element);
  }

  /// Sorts the first half, and returns the position of the half that holds the result.
  Index sort() {
    Value zeros = math::CountLeadingZerosOp::create(b, b.emit(max(length - 1, 0)));
    Index passes = Index(64) - b.indices.variable({1, 64}, zeros);
    b.loop(0, passes, [&](const Index &pass) {
      Index run = b.indices.variable({.min = 1}, arith::ShLIOp::create(b, b.emit(1), b.emit(pass)));
      Index from = mod(pass, 2) * length;
      b.loop(0, ceilDiv(length, run * 2), [&](const Index &pair) {
        Index begin = pair * run * 2;
        merge(from, length - from, begin, min(begin + run, length), min(begin + run * 2, length));
      });
    });
    return mod(passes, 2) * length;
  }

private:
  void merge(const Index &from, const Index &to, const Index &begin, const Index &middle,
             const Index &end) {
    b.loop(begin, end, b.emit(begin), [&](const Index &next, ValueRange carried) -> Values {
      Index left = b.indices.variable({.min = 0}, carried[0]), right = middle + next - left;
      Values lefts, rights, arguments;
      for (size_t operand = 0; operand < columns.size(); ++operand) {
        lefts.push_back(get(operand, from + min(left, end - 1)));
        rights.push_back(get(operand, from + min(right, end - 1)));
        arguments.append({rights.back(), lefts.back()});
      }
      Value isRightFirst = b.apply(op.getComparator(), arguments).front();
      Value takesRight = arith::OrIOp::create(
          b, b.emitConditions(left - middle),
          arith::AndIOp::create(b, b.emitConditions(end - 1 - right), isRightFirst));
      for (size_t operand = 0; operand < columns.size(); ++operand)
        set(operand, to + next, b.select(takesRight, rights[operand], lefts[operand]));
      return {b.select(takesRight, b.emit(left), b.emit(left + 1))};
    });
  }

  struct Column {
    Value pointer;
    Type element;
  };

  Evaluator &b;
  stablehlo::SortOp op;
  Index length;
  SmallVector<Column> columns;
};
} // namespace

void tenon::emitSortStage(Evaluator &b, const Stage &stage) {
  auto op = stage.outputs.front().tensor.getDefiningOp<stablehlo::SortOp>();
  Indices shape = b.indices.shapeOf(op.getResult(0));
  int64_t dim = op.getDimension();
  dim += dim < 0 ? shape.size() : 0;
  Index length = std::exchange(shape[dim], 1);
  auto at = [&](ArrayRef<Index> row, const Index &position) {
    Indices index(row);
    index[dim] = position;
    return index;
  };

  Nest nest(shape);
  nest.mayVectorize = false;
  nest.visit = [&](ArrayRef<Index> row) {
    RowSorter sorter(b, op, length);
    b.loop(0, length, [&](const Index &i) {
      for (auto [operand, input] : llvm::enumerate(op.getInputs()))
        sorter.set(operand, i, b.evaluate(input, at(row, i)));
    });
    Index sorted = sorter.sort();
    b.loop(0, length, [&](const Index &i) {
      for (auto [operand, output] : llvm::enumerate(stage.outputs))
        output.store(b, sorter.get(operand, sorted + i), at(row, i));
    });
  };
  nest.trace = [&](Trace &trace, ArrayRef<Index> row) {
    Indices index = at(row, b.indices.counter(length));
    trace.repeats = estimate(length) * (1 + 4 * std::log2(estimate(length)));
    trace.apply(op.getComparator());
    for (auto [input, result] : llvm::zip_equal(op.getInputs(), op.getResults())) {
      trace.read(input, index);
      trace.write(result, index);
    }
  };
  emitNest(b, stage, nest);
}
