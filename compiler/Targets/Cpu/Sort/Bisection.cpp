// Finds a few neighbouring ranks anywhere in a row, such as the median's. Counting the keys up to a
// trial value takes a vector instruction or two, so bisection soon leaves few elements to sort.
#include "Targets/Cpu/Loops/LaneSets.h"
#include "Targets/Cpu/Sort/Sorts.h"

#include "Dialect/Tenon/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace tenon::sorting {

/// Sorting this many more elements on each side of those wanted costs less than another count.
constexpr int64_t kSlack = 4;

bool fitsBisection(ArrayRef<Key> keys, const Index &length) {
  int64_t count = length.getConstant().value_or(0);
  return !keys.empty() && countBits(keys) <= 64 && count >= kKeyWidth && count <= INT32_MAX;
}

namespace {
class Bisection {
public:
  Bisection(Evaluator &b, int64_t length, int64_t first, int64_t last, int64_t bits)
      : b(b), length(length), first(first), last(last), bits(bits),
        type(b.getIntegerType(bits <= 32 ? 32 : 64)),
        keys(b.scratch((length + kKeyWidth) * getElementBytes(type))) {
    // No trial value counts what fills the last vector.
    b.store(getKey(-1), keys, b.indices.lanes(kKeyWidth) + length, type);
  }

  void setKeys(const Index &positions, Value packed) const {
    b.store(b.convert(packed, b.getI64Type(), type), keys, positions, type);
  }

  /// The key of the first rank lies in [Low, LowCap], and that of the last in [HighFloor, High].
  /// `Below` keys are less than Low, and `UpTo` no more than High.
  enum Field { Low, LowCap, HighFloor, High, Below, UpTo };

  Values narrow() const {
    Value least = getKey(0), most = getKey(int64_t(llvm::maxUIntN(bits)));
    Values start = {least, most, least, most, b.emit(0), b.emit(length)};
    return b.loop(0, 2 * bits, start, [&](const Index &, ValueRange state) {
      Value isLowOpen = both(isLess(state[Low], state[LowCap]),
                             b.emitConditions(Index(first - kSlack - 1) - getCount(state[Below])));
      Value isHighOpen = both(isLess(state[HighFloor], state[High]),
                              b.emitConditions(getCount(state[UpTo]) - (last + kSlack + 2)));
      auto step = [&] {
        return tryKey(state, b.select(isLowOpen, getMiddle(state[Low], state[LowCap]),
                                      getMiddle(state[HighFloor], state[High])));
      };
      return b.branch(arith::OrIOp::create(b, isLowOpen, isHighOpen), state.getTypes(), step,
                      [&] { return Values(state); });
    });
  }

  /// The most elements that `collect` finds.
  int64_t getCapacity() const { return 2 * getMostTies() + 1; }

  /// Any more than the slack before the first rank are the earliest of those that tie with it.
  Index countSkipped(ValueRange state) const {
    return max(Index(first - kSlack) - getCount(state[Below]), 0);
  }
  Index getFirstRank(ValueRange state) const {
    return getCount(state[Below]) + countSkipped(state);
  }

  /// Lists the positions of the elements that are left, and returns their number.
  Index collect(ValueRange state, Value positions) const {
    Index skipped = countSkipped(state);
    auto take = [&](const Index &position, ValueRange counts) -> Values {
      Value key = b.load(keys, position, type);
      Value isLow = isEqual(key, state[Low]), isHigh = isEqual(key, state[High]);
      Value isEarly = both(isLow, b.emitConditions(skipped - 1 - getCount(counts[1])));
      Value isLate = both(isHigh, b.emitConditions(getCount(counts[2]) - getMostTies()));
      Value stays =
          b.select(arith::OrIOp::create(b, isEarly, isLate), arith::ConstantIntOp::create(b, 0, 1),
                   b.emitConditions(Index(length - 1) - position));
      b.store(b.emit(position), positions, getCount(counts[0]), b.getI64Type());
      return {countIf(counts[0], stays), countIf(counts[1], isLow),
              countIf(counts[2], both(isHigh, stays))};
    };
    Value width = b.splat(arith::SubIOp::create(b, state[High], state[Low]), kKeyWidth);
    Values counts =
        b.loop(0, countVectors(), Values(3, b.emit(0)), [&](const Index &trip, ValueRange sofar) {
          Value distance =
              arith::SubIOp::create(b, getVector(trip), b.splat(state[Low], kKeyWidth));
          Value isInside = arith::CmpIOp::create(b, arith::CmpIPredicate::ule, distance, width);
          return forLanes(b, toLaneSet(b, isInside), kKeyWidth, sofar,
                          [&](const Index &lane, ValueRange before) {
                            return take(trip * kKeyWidth + lane, before);
                          });
        });
    return b.indices.variable({0, getCapacity()}, counts[0]);
  }

private:
  int64_t getMostTies() const { return last - first + 1 + kSlack; }
  int64_t countVectors() const { return llvm::divideCeil(length, kKeyWidth); }
  Value getVector(const Index &number) const {
    return b.load(keys, number * kKeyWidth + b.indices.lanes(kKeyWidth), type);
  }
  Value getKey(int64_t value) const { return b.convert(b.emit(value), b.getI64Type(), type); }
  Index getCount(Value count) const { return b.indices.variable({0, length + kKeyWidth}, count); }
  Value countIf(Value count, Value condition) const {
    return arith::AddIOp::create(b, count, arith::ExtUIOp::create(b, b.getI64Type(), condition));
  }
  Value both(Value x, Value y) const { return arith::AndIOp::create(b, x, y); }
  Value isLess(Value x, Value y) const {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, x, y);
  }
  Value isEqual(Value x, Value y) const {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, x, y);
  }
  Value getMiddle(Value low, Value high) const {
    return arith::AddIOp::create(
        b, low, arith::ShRUIOp::create(b, arith::SubIOp::create(b, high, low), getKey(1)));
  }

  Index countUpTo(Value trial) const {
    Value one = b.splat(getKey(1), kKeyWidth);
    Values lanes = b.loop(
        0, countVectors(), b.splat(getKey(0), kKeyWidth), [&](const Index &trip, ValueRange sofar) {
          return Values{b.select(isLess(b.splat(trial, kKeyWidth), getVector(trip)), sofar[0],
                                 arith::AddIOp::create(b, sofar[0], one))};
        });
    Value count = vector::ReductionOp::create(b, vector::CombiningKind::ADD, lanes[0]);
    return getCount(b.convert(count, type, b.getI64Type()));
  }

  /// `trial` is at least Low, and less than High.
  Values tryKey(ValueRange state, Value trial) const {
    Index count = countUpTo(trial);
    Value next = arith::AddIOp::create(b, trial, getKey(1));
    Value isBefore = b.emitConditions(Index(first) - count);
    Value isAfter = b.emitConditions(count - last - 1);
    return {b.select(isBefore, next, state[Low]),
            b.select(isBefore, state[LowCap], arith::MinUIOp::create(b, state[LowCap], trial)),
            b.select(isAfter, state[HighFloor], arith::MaxUIOp::create(b, state[HighFloor], next)),
            b.select(isAfter, trial, state[High]),
            b.select(isBefore, b.emit(count), state[Below]),
            b.select(isAfter, b.emit(count), state[UpTo])};
  }

  Evaluator &b;
  int64_t length, first, last, bits;
  Type type;
  Value keys;
};
} // namespace

void emitBisection(Evaluator &b, stablehlo::SortOp op, Reader read, Writer write, int64_t length,
                   int64_t begin, int64_t end, ArrayRef<Key> keys) {
  Bisection bisection(b, length, begin, end - 1, countBits(keys));
  forVectors(b, length, [&](const Index &positions) {
    bisection.setKeys(positions, emitPackedKeys(b, keys, readVectors(b, read, positions)));
  });
  Values state = bisection.narrow();
  int64_t capacity = bisection.getCapacity();
  Value positions = b.scratch((capacity + 1) * int64_t(sizeof(int64_t)));
  Index count = bisection.collect(state, positions);

  Columns columns(b, op.getInputs(), 2 * capacity);
  b.loop(0, count, [&](const Index &i) {
    columns.set(i, read(b.indices.variable({0, length - 1}, b.load(positions, i, b.getI64Type()))));
  });
  Order order = emitMergeSort(b, columns, count, op.getComparator());
  Index firstRank = bisection.getFirstRank(state);
  b.loop(begin, end, [&](const Index &rank) { write(rank, columns.get(order(rank - firstRank))); });
}

} // namespace tenon::sorting
