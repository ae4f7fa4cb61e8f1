// A bottom-up merge sort with the comparator inlined. Its loops have fixed trip counts, so a
// comparator that is no ordering can spoil the order but not the memory.
#include "Targets/Cpu/Sort/Sorts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace tenon::sorting {

Value emitPrecedes(Evaluator &b, Region &comparator, ValueRange first, ValueRange second) {
  Values arguments;
  for (auto [left, right] : llvm::zip_equal(first, second))
    arguments.append({left, right});
  return b.apply(comparator, arguments).front();
}

Order emitMergeSort(Evaluator &b, const Columns &columns, const Index &length, Region &comparator) {
  auto merge = [&](const Index &from, const Index &begin, const Index &middle, const Index &end) {
    b.loop(begin, end, b.emit(begin), [&](const Index &next, ValueRange carried) -> Values {
      Index left = b.indices.variable({.min = 0}, carried[0]), right = middle + next - left;
      Values lefts = columns.get(from + min(left, end - 1));
      Values rights = columns.get(from + min(right, end - 1));
      Value isRightFirst = emitPrecedes(b, comparator, rights, lefts);
      Value takesRight = arith::OrIOp::create(
          b, b.emitConditions(left - middle),
          arith::AndIOp::create(b, b.emitConditions(end - 1 - right), isRightFirst));
      Values taken;
      for (auto [first, second] : llvm::zip_equal(rights, lefts))
        taken.push_back(b.select(takesRight, first, second));
      columns.set(length - from + next, taken);
      return {b.select(takesRight, b.emit(left), b.emit(left + 1))};
    });
  };

  Value zeros = math::CountLeadingZerosOp::create(b, b.emit(max(length - 1, 0)));
  Index passes = Index(64) - b.indices.variable({1, 64}, zeros);
  b.loop(0, passes, [&](const Index &pass) {
    Index run = b.indices.variable({.min = 1}, arith::ShLIOp::create(b, b.emit(1), b.emit(pass)));
    b.loop(0, ceilDiv(length, run * 2), [&](const Index &pair) {
      Index begin = pair * run * 2;
      merge(mod(pass, 2) * length, begin, min(begin + run, length), min(begin + run * 2, length));
    });
  });
  return [half = mod(passes, 2) * length](const Index &rank) { return half + rank; };
}

} // namespace tenon::sorting
