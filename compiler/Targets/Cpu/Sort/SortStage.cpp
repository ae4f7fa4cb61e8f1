#include "Targets/Cpu/Sort/SortStage.h"

#include "Dialect/Tenon/Attributes.h"
#include "Dialect/Tenon/Extents.h"
#include "Targets/Cpu/Loops/Nest.h"
#include "Targets/Cpu/Sort/Network.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::sorting;

/// Selecting repays itself in a row of at least this many chunks.
static constexpr int64_t kMinChunks = 4;
/// The fewest elements that are compared with the best so far between two sorts.
static constexpr int64_t kMinChunk = 64;
/// Bisection leaves its places to a merge sort, so they must be few. A network sorts a shorter row
/// than the second number as soon.
static constexpr int64_t kElementsPerBisectedPlace = 16, kMinBisectedLength = 256;
/// What an element costs, in comparisons: when selecting, in a radix sort, and at each level of a
/// merge sort.
static constexpr double kSelectCost = 2, kRadixCost = 8, kMergeCost = 4;
/// The same with a network, which works in vectors.
static constexpr double kNetworkSelectCost = 0.5, kNetworkCost = 4;

static constexpr Reason kNoKeys{
    Reason::Sorting, "opaque-comparator",
    "the comparator is not LT or GT on keys that are integers or floats of 16 bits or more, so a "
    "merge sort calls it; compute such keys first, and sort by them"};
static constexpr Reason kPartialOrder{
    Reason::Sorting, "partial-order",
    "this comparison of floats does not order NaNs, so a merge sort calls it; compare with "
    "TOTALORDER, which also puts -0 before 0"};
static constexpr Reason kWideKeys{
    Reason::Sorting, "wide-keys",
    "the rows are too short to repay a radix sort on keys of so many bytes"};
static constexpr Reason kManyPlaces{
    Reason::Sorting, "many-places",
    "too large a part of each row is wanted to repay selecting it, so the whole row is sorted"};
static constexpr Reason kLongSort{
    Reason::Vectors, "long-sort",
    "vectors sort only short rows, or select few places, and only if the comparator is LT or GT on "
    "integers or, with TOTALORDER, on floats; beyond 32 elements the keys must fit 32 bits"};

Columns::Columns(Evaluator &b, ValueRange operands, const Index &capacity, int64_t width)
    : b(b), width(width) {
  for (Value operand : operands) {
    Type element = getElementTypeOrSelf(operand);
    columns.push_back({b.scratch(capacity * width * getElementBytes(element)), element});
  }
}

Values Columns::get(const Index &position) const {
  return llvm::map_to_vector(columns, [&](const Column &column) {
    return b.load(column.pointer, getOffset(position), column.element);
  });
}

void Columns::set(const Index &position, ValueRange elements) const {
  for (auto [column, element] : llvm::zip_equal(columns, elements))
    b.store(element, column.pointer, getOffset(position), column.element);
}

void sorting::forVectors(Evaluator &b, const Index &length,
                         function_ref<void(const Index &)> body) {
  if (length.getRange().min < kKeyWidth)
    return b.loop(0, length, body);
  b.loop(0, ceilDiv(length, kKeyWidth), [&](const Index &trip) {
    body(min(trip * kKeyWidth, length - kKeyWidth) + b.indices.lanes(kKeyWidth));
  });
}

Values sorting::readVectors(Evaluator &b, Reader read, const Index &positions) {
  return llvm::map_to_vector(read(positions),
                             [&](Value value) { return b.splat(value, positions.getWidth()); });
}

namespace {
class RowSorter {
public:
  RowSorter(Evaluator &b, stablehlo::SortOp op, bool optimize, const Index &length)
      : b(b), op(op), length(length), capacity(length) {
    auto read = op->getAttrOfType<IntegerAttr>(kPlacesReadAttrName);
    if (read &&
        (!length.getConstant() || *length.getConstant() / kMinChunks >= getChunk(read.getInt()))) {
      places = read.getInt();
      capacity = 2 * getChunk(*places);
    }
    SmallVector<Key> found = optimize ? findKeys(op.getComparator()) : SmallVector<Key>();
    // Without keys there may be no ordering, and then another method would differ from -O0.
    inserts = !found.empty() && length.getRange().max <= kMaxInsertedLength;
    if (!inserts && chooseVectorMethod(found))
      return;
    Interval counts = getRadixSortCounts(found), range = capacity.getRange();
    if (range.max >= counts.min && range.min <= counts.max)
      keys = found;
    if (inserts || !optimize)
      return;
    b.decline(kLongSort);
    if (read && !places)
      b.decline(kManyPlaces);
    if (keys.empty())
      b.decline(!found.empty()                          ? kWideKeys
                : hasKeysButForNaNs(op.getComparator()) ? kPartialOrder
                                                        : kNoKeys,
                /*isSlow=*/found.empty() && !places && range.max > kMaxInsertedLength);
  }

  /// Whether several rows can be sorted at once, in the lanes of vectors.
  bool takesVectors() const { return inserts; }

  /// Comparisons for each element, roughly.
  double getCost() const {
    if (inserts)
      return estimate(length) / 2;
    if (usesNetwork)
      return places ? kNetworkSelectCost : kNetworkCost;
    return places          ? kSelectCost
           : !keys.empty() ? kRadixCost
                           : 1 + kMergeCost * std::log2(estimate(length));
  }

  void emit(int64_t width, Reader read, Writer write) {
    b.note("insertion-sort", inserts);
    b.note("selection", !inserts && places);
    if (inserts)
      return insert(width, read, write);
    if (usesNetwork || skipped)
      b.noteWidth(kKeyWidth);
    if (skipped)
      return emitBisection(b, op, read, write, *length.getConstant(), *skipped, *places, keys);
    if (usesNetwork)
      return runNetwork(read, write);
    Columns columns(b, op.getInputs(),
                    keys.empty() || !capacity.getConstant() ? capacity * 2 : capacity);
    if (places)
      return select(columns, read, write);
    auto copy = [&](const Index &i) { columns.set(i, read(i)); };
    if (keys.empty())
      b.loop(0, length, copy);
    else
      forVectors(b, length, copy);
    auto writeAll = [&](const Order &order) {
      b.loop(0, length, [&](const Index &rank) { write(rank, columns.get(order(rank))); });
    };
    if (keys.empty() || length.getConstant())
      return writeAll(sort(columns, length));
    Interval counts = getRadixSortCounts(keys);
    Index margin = min(length - counts.min, Index(counts.max) - length);
    b.when({margin}, [&] { writeAll(sort(columns, length)); });
    b.when({Index(-1) - margin},
           [&] { writeAll(emitMergeSort(b, columns, length, op.getComparator())); });
  }

private:
  /// An insertion sort takes quadratic time, which vectors repay up to this many elements.
  static constexpr int64_t kMaxInsertedLength = 32;

  static int64_t getChunk(int64_t places) { return std::max<int64_t>(2 * places, kMinChunk); }

  /// Whether a network or a bisection suits a row with the keys `found`.
  bool chooseVectorMethod(ArrayRef<Key> found) {
    if (!fitsBisection(found, length))
      return false;
    auto getPlaces = [&](StringRef name, int64_t otherwise) {
      auto number = op->getAttrOfType<IntegerAttr>(name);
      return number ? number.getInt() : otherwise;
    };
    int64_t count = *length.getConstant(), end = getPlaces(kPlacesReadAttrName, count);
    int64_t begin = getPlaces(kPlacesSkippedAttrName, 0);
    bool fits = fitsNetwork(found, length), selects = fits && repaysSelection(end, count);
    if (!selects && (end - begin) * kElementsPerBisectedPlace <= count &&
        (!fits || count >= kMinBisectedLength))
      skipped = begin;
    else if (selects || (fits && count <= getMaxNetworkLength(found, b.target)))
      usesNetwork = true;
    else
      return false;
    keys.assign(found);
    places = selects || skipped ? std::optional(end) : std::nullopt;
    if (!places && end - begin < count)
      b.decline(kManyPlaces);
    return true;
  }

  Order sort(const Columns &columns, const Index &count) {
    b.note("merge-sort", keys.empty());
    b.note("radix-sort", !keys.empty());
    return keys.empty() ? emitMergeSort(b, columns, count, op.getComparator())
                        : emitRadixSort(b, columns, count, capacity, keys);
  }

  void runNetwork(Reader read, Writer write) {
    b.note("sorting-network");
    int64_t count = *length.getConstant();
    if (places) {
      Order order = emitNetworkSelection(b, read, count, *places, keys);
      return b.loop(0, *places, [&](const Index &rank) { write(rank, read(order(rank))); });
    }
    Columns columns(b, op.getInputs(), count);
    Order order = emitNetworkSort(b, read, columns, count, keys);
    b.loop(0, count, [&](const Index &rank) { write(rank, columns.get(order(rank))); });
  }

  /// An insertion sort that always goes on to the front, so that it has no branch.
  void insert(int64_t width, Reader read, Writer write) {
    Columns columns(b, op.getInputs(), length, width);
    b.loop(0, length, [&](const Index &i) {
      Values next =
          llvm::map_to_vector(read(i), [&](Value value) { return b.splat(value, width); });
      columns.set(0, b.loop(0, i, next, [&](const Index &step, ValueRange moving) {
        Values earlier = columns.get(i - step - 1), stays, moves;
        Value passes = emitPrecedes(b, op.getComparator(), moving, earlier);
        for (auto [mine, other] : llvm::zip_equal(moving, earlier)) {
          stays.push_back(b.select(passes, other, mine));
          moves.push_back(b.select(passes, mine, other));
        }
        columns.set(i - step, stays);
        return moves;
      }));
    });
    b.loop(0, length, [&](const Index &rank) { write(rank, columns.get(rank)); });
  }

  /// Keeps the elements that beat the last of the best so far, and sorts them when they could fill
  /// the columns. That takes O(n log k) comparisons at worst, and little more than n on most data.
  void select(const Columns &columns, Reader read, Writer write) {
    int64_t chunk = getChunk(*places);
    Columns best(b, op.getInputs(), *places);
    auto getCount = [&](Value count) { return b.indices.variable({0, 2 * chunk}, count); };
    auto keepBest = [&](const Index &count) -> Values {
      Order order = sort(columns, count);
      b.loop(0, *places, [&](const Index &rank) { best.set(rank, columns.get(order(rank))); });
      b.loop(0, *places, [&](const Index &rank) { columns.set(rank, best.get(rank)); });
      return {b.emit(*places)};
    };

    // Until the first sort every element is kept, and the bar only has to exist.
    best.set(*places - 1, read(0));
    b.loop(0, ceilDiv(length, chunk), b.emit(0), [&](const Index &number, ValueRange before) {
      Index end = min((number + 1) * chunk, length);
      Values bar = best.get(*places - 1);
      Value isFirst = b.emitConditions(number * -1);
      Values kept = b.loop(number * chunk, end, before, [&](const Index &i, ValueRange count) {
        Values elements = read(i);
        columns.set(getCount(count[0]), elements);
        Value stays =
            arith::OrIOp::create(b, isFirst, emitPrecedes(b, op.getComparator(), elements, bar));
        return Values{b.select(stays, b.emit(getCount(count[0]) + 1), count[0])};
      });
      Index count = getCount(kept[0]);
      Value isDue = b.emitConditions(max(count - chunk, end - length));
      return b.branch(isDue, b.getI64Type(), [&] { return keepBest(count); }, [&] { return kept; });
    });
    b.loop(0, *places, [&](const Index &rank) { write(rank, best.get(rank)); });
  }

  Evaluator &b;
  stablehlo::SortOp op;
  /// The row's elements, and the most that are sorted at once.
  Index length, capacity;
  /// If so few places are wanted that they are selected, their number.
  std::optional<int64_t> places;
  /// For a bisection, how many of those are not wanted after all.
  std::optional<int64_t> skipped;
  bool inserts = false, usesNetwork = false;
  /// Empty for a merge sort.
  SmallVector<Key> keys;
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
  RowSorter sorter(b, op, stage.optimize, length);

  Nest nest(shape);
  nest.mayVectorize = sorter.takesVectors();
  nest.visit = [&](ArrayRef<Index> row) {
    auto read = [&](const Index &position) {
      return llvm::map_to_vector(op.getInputs(),
                                 [&](Value input) { return b.evaluate(input, at(row, position)); });
    };
    sorter.emit(getWidth(row), read, [&](const Index &position, ValueRange elements) {
      for (auto [output, element] : llvm::zip_equal(stage.outputs, elements))
        output.store(b, element, at(row, position));
    });
  };
  nest.trace = [&](Trace &trace, ArrayRef<Index> row) {
    Indices index = at(row, b.indices.counter(length));
    trace.repeats = estimate(length) * sorter.getCost();
    trace.apply(op.getComparator());
    trace.repeats = estimate(length);
    for (auto [input, result] : llvm::zip_equal(op.getInputs(), op.getResults())) {
      trace.read(input, index);
      trace.write(result, index);
    }
  };
  emitNest(b, stage, nest);
}
