// A radix sort from the least significant digit. It moves only entries of 64 bits: a word of 32
// bits from a key, above an element's position. Longer keys, and several, are taken a word at a
// time.
#include "Targets/Cpu/Sort/Sorts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tenon::sorting {

constexpr int64_t kWordBits = 32;
/// From this many elements on, fewer passes repay the larger table of counts of wider digits.
constexpr int64_t kLongRow = 1 << 13, kWideDigitBits = 11, kDigitBits = 8;

Interval getRadixSortCounts(ArrayRef<Key> keys) {
  // Below this, clearing and adding up the counts costs more than a merge sort.
  constexpr int64_t kLeastPerByte = 8;
  int64_t bytes = 0;
  for (const Key &key : keys)
    bytes += llvm::divideCeil(key.getBits(), 8);
  return {kLeastPerByte * bytes, INT32_MAX};
}

namespace {
class RadixSorter {
public:
  RadixSorter(Evaluator &b, const Index &length, const Index &capacity)
      : b(b), length(length), capacity(capacity),
        most(std::min<int64_t>(capacity.getRange().max, INT32_MAX)),
        digitBits(estimate(capacity) >= kLongRow ? kWideDigitBits : kDigitBits),
        radix(int64_t(1) << digitBits), entries(b.scratch(capacity * int64_t(2 * sizeof(int64_t)))),
        counts(b.scratch(llvm::divideCeil(kWordBits, digitBits) * radix * sizeof(int32_t))) {}

  /// Sorts by the word of `key` that starts at bit `first`.
  void sortByWord(const Columns &columns, const Key &key, int64_t first) {
    int64_t digits =
        llvm::divideCeil(std::min<int64_t>(key.getBits() - first, kWordBits), digitBits);
    b.loop(0, digits * radix / kLanes, [&](const Index &i) {
      b.store(toCount(0), counts, i * kLanes + b.indices.lanes(kLanes), b.getI32Type());
    });
    auto makeEntry = [&](const Index &rank, const Index &position) {
      auto emit = [&](const Index &index) { return b.splat(b.emit(index), rank.getWidth()); };
      Value word = arith::ShRUIOp::create(b, key.emit(b, columns.get(position)), emit(first));
      Value entry =
          arith::OrIOp::create(b, arith::ShLIOp::create(b, word, emit(kWordBits)), emit(position));
      b.store(entry, entries, half + rank, b.getI64Type());
      return entry;
    };
    if (!isOrdered)
      forVectors(b, length, [&](const Index &ranks) { makeEntry(ranks, ranks); });
    b.loop(0, length, [&](const Index &rank) {
      Value entry = isOrdered ? makeEntry(rank, getPosition(rank)) : getEntry(rank);
      for (int64_t digit = 0; digit < digits; ++digit)
        increment(getBucket(entry, digit));
    });
    isOrdered = true;
    Values last = b.loop(0, digits, b.emit(half), [&](const Index &digit, ValueRange carried) {
      return Values{sortByDigit(digit, b.indices.variable({0, most}, carried[0]))};
    });
    half = b.indices.variable({0, most}, last[0]);
  }

  Index getPosition(const Index &rank) const {
    return b.indices.variable({0, most - 1},
                              arith::AndIOp::create(b, getEntry(half + rank), b.emit(UINT32_MAX)));
  }

private:
  static constexpr int64_t kLanes = 8;

  Value toCount(const Index &count) const {
    return b.createOrFold<arith::TruncIOp>(b.getI32Type(), b.emit(count));
  }
  Value getEntry(const Index &place) const { return b.load(entries, place, b.getI64Type()); }

  Index getBucket(Value entry, const Index &digit) const {
    Value shifted = arith::ShRUIOp::create(b, entry, b.emit(digit * digitBits + kWordBits));
    return digit * radix +
           b.indices.variable({0, radix - 1}, arith::AndIOp::create(b, shifted, b.emit(radix - 1)));
  }

  /// Returns the earlier count.
  Value increment(const Index &bucket) const {
    Value count = b.load(counts, bucket, b.getI32Type());
    b.store(arith::AddIOp::create(b, count, toCount(1)), counts, bucket, b.getI32Type());
    return count;
  }

  /// Returns where the entries are afterwards. They stay if the digit is the same in all.
  Value sortByDigit(const Index &digit, const Index &from) const {
    auto distribute = [&]() -> Values {
      Value to = toCount(capacity - from);
      b.loop(digit * radix, (digit + 1) * radix, to, [&](const Index &bucket, ValueRange start) {
        Value count = b.load(counts, bucket, b.getI32Type());
        b.store(start[0], counts, bucket, b.getI32Type());
        return Values{arith::AddIOp::create(b, start[0], count)};
      });
      b.loop(0, length, [&](const Index &rank) {
        Value entry = getEntry(from + rank);
        Value place = arith::ExtUIOp::create(b, b.getI64Type(), increment(getBucket(entry, digit)));
        b.store(entry, entries, b.indices.variable({0, 2 * most - 1}, place), b.getI64Type());
      });
      return {b.emit(capacity - from)};
    };
    Value alike = b.load(counts, getBucket(getEntry(from), digit), b.getI32Type());
    Value differs = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, alike, toCount(length));
    return b.branch(differs, b.getI64Type(), distribute, [&] { return Values{b.emit(from)}; })[0];
  }

  Evaluator &b;
  Index length, capacity;
  int64_t most, digitBits, radix;
  /// Two halves that trade the entries, and a count for each value of each digit.
  Value entries, counts;
  /// The start of the half that holds the entries, and whether there are any yet.
  Index half;
  bool isOrdered = false;
};
} // namespace

Order emitRadixSort(Evaluator &b, const Columns &columns, const Index &length,
                    const Index &capacity, ArrayRef<Key> keys) {
  RadixSorter sorter(b, length, capacity);
  for (const Key &key : llvm::reverse(keys))
    for (int64_t first = 0; first < key.getBits(); first += kWordBits)
      sorter.sortByWord(columns, key, first);
  return [sorter](const Index &rank) { return sorter.getPosition(rank); };
}

} // namespace tenon::sorting
