// LU with partial pivoting. NaN counts as zero in the choice of a pivot, so there is always a first
// largest. Under a zero pivot the column is zeros, and stays so.
#include "Blocks.h"

using namespace tenon::dense;

enum { kInput, kFactors, kPivots, kInfoOrPermutation };

/// The pivots have been counted from 0.
static void finish(const Task &task, Index member, Index info) {
  int32_t *pivots = task.get<int32_t>(kPivots, member);
  int32_t *last = task.get<int32_t>(kInfoOrPermutation, member);
  if (!task.has(kAsXla)) {
    for (Index k = 0; k < task.getShorter(); ++k)
      ++pivots[k];
    *last = info;
    return;
  }
  for (Index i = 0; i < task.rows; ++i)
    last[i] = i;
  for (Index k = 0; k < task.getShorter(); ++k) {
    int32_t sinking = last[k];
    last[k] = last[pivots[k]];
    last[pivots[k]] = sinking;
  }
}

template <typename X>
static Divisor<X> getDivisor(X pivot) {
  return Divisor<X>(select(isZero(pivot), fromParts<X>(Real<X>(1)), pivot));
}

/// From position `k` on, which is in the first unit.
template <typename T>
static Index findPivot(const T *column, Index k, Index length) {
  using Style = Along<T>;
  using Unit = typename Style::Unit;
  using Positions = typename Style::Positions;
  Unit best{};
  Positions found(k), positions = Style::getPositions();
  for (Index i = 0; i < length; i += Style::kStep, positions += Positions(Style::kStep)) {
    Unit weights = abs(Style::at(column, i));
    if (kIsComplex<T>)
      weights += Style::swapParts(weights);
    weights = positions >= Positions(k) ? weights : Unit{};
    found = weights > best ? positions : found;
    best = max(weights, best);
  }
  return minLane(best == maxLane(best) ? found : Positions(INT32_MAX));
}

/// Factors columns that together are no wider than a vector. Each is a line.
template <typename T>
static void factorColumns(Lines<T> columns, Index width, Index height, int32_t *pivots, Index top) {
  using Style = Along<T>;
  for (Index k = 0; k < lesser(width, height); ++k) {
    T *column = columns[k];
    Index pivot = findPivot(column, k, height);
    pivots[k] = top + pivot;
    Divisor<T> divisor = getDivisor(column[pivot]);
    for (Index j = 0; pivot != k && j < width; ++j) {
      T sinking = columns[j][k];
      columns[j][k] = columns[j][pivot];
      columns[j][pivot] = sinking;
    }
    auto head = Style::join(Style::at(column, 0), Style::divide(Style::at(column, 0), divisor), k);
    Style::at(column, 0) = head;
    for (Index i = Style::kStep; i < height; i += Style::kStep)
      Style::at(column, i) = Style::divide(Style::at(column, i), divisor);
    // An infinity may have made the padding NaN, which is never chosen either.
    for (Index j = k + 1; j < width; ++j) {
      T *other = columns[j], factor = -other[k];
      auto first = Style::at(other, 0);
      Style::at(other, 0) = Style::join(first, Style::addScaled(first, factor, head), k);
      for (Index i = Style::kStep; i < height; i += Style::kStep)
        Style::at(other, i) = Style::addScaled(Style::at(other, i), factor, Style::at(column, i));
    }
  }
}

namespace {
template <typename T>
struct Elimination {
  static constexpr Index kWidth = Strips<T>::kWidth, kStep = Along<T>::kStep;

  void exchangeRows(Block<T> block, Index begin, Index end) const {
    for (Index k = begin; k < lesser(end, steps); ++k)
      exchange<Along<T>>(block, k, pivots[k], block.width);
  }

  /// Takes `count` steps from row `top` on `block`, given their columns of L.
  void update(Block<T> block, Block<T> l, Index top, Index count) const {
    count = lesser(count, steps - top);
    solveLower(l.from(top).view(), /*hasUnitDiagonal=*/true, block.from(top), count);
    subtractProduct(block.from(top + count), l.from(top + count).view(), block.from(top),
                    a.rows - top - count, count);
  }

  void factor(Index strip) const {
    Block<T> panel = a[strip];
    for (Index j = 0, top = strip * kWidth; j < panel.width && top < steps;
         j += kStep, top += kStep) {
      Index width = lesser(kStep, panel.width - j), height = a.rows - top;
      copy(columns.data, columns.pitch, panel[top] + j, panel.pitch, height, width, Ends::Padded,
           /*transposed=*/true);
      factorColumns(columns, width, height, pivots + top, top);
      exchangeRows(panel, top, top + width);
      copy(panel[top] + j, panel.pitch, columns.data, columns.pitch, width, height, Ends::Padded,
           /*transposed=*/true);
      if (j + kStep < panel.width)
        update(panel.from(0, j + kStep), panel.from(0, j), top, kStep);
    }
  }

  Strips<T> a;
  Lines<T> columns;
  int32_t *pivots;
  Index steps;
};
} // namespace

template <typename Style, typename T = NumberOf<Style>>
static void factorNarrow(Task &task) {
  Lines<T> columns = takeLines<Style>(task, task.columns, task.rows);
  Style::load(columns, task, kInput, task.rows, task.columns, /*transposed=*/true);
  factorColumns(columns, task.columns, task.rows, task.get<int32_t>(kPivots), 0);
  Style::store(columns, task, kFactors, task.rows, task.columns, /*transposed=*/true);
  Index info = 0;
  for (Index k = 0; k < task.getShorter(); ++k)
    noteFailure(info, isZero(columns[k][k]), k);
  finish(task, 0, info);
}

template <typename Style, typename T = NumberOf<Style>>
static void factorByStrips(Task &task) {
  if (task.columns <= Style::kStep)
    return factorNarrow<Style>(task);
  constexpr Index kWidth = Strips<T>::kWidth;
  Strips<T> a(task, task.rows, task.columns);
  Elimination<T> lu{a, takeLines<Style>(task, Style::kStep, a.rows), task.get<int32_t>(kPivots),
                    task.getShorter()};
  auto load = [&](Index strip) { a.load(strip, task.get<T>(kInput), a.columns); };
  auto update = [&](Index k, Index strip) {
    if (k == 0)
      load(strip);
    lu.exchangeRows(a[strip], k * kWidth, (k + 1) * kWidth);
    lu.update(a[strip], a[k], k * kWidth, kWidth);
  };
  load(0);
  if (!eliminate(task, a, divideUp(lu.steps, kWidth), [&](Index k) { lu.factor(k); }, update))
    return;
  task.forEach(a.count, a.countMovingCycles(), [&](Index strip) {
    lu.exchangeRows(a[strip], (strip + 1) * kWidth, lu.steps);
    a.store(strip, task.get<T>(kFactors), a.columns);
  });
  Index info = 0;
  for (Index k = 0; k < lu.steps; ++k)
    noteFailure(info, isZero(a[k / kWidth][k][k % kWidth]), k);
  finish(task, 0, info);
}

/// In Crout's order, which writes each element once.
template <typename Style, typename Number = NumberOf<Style>>
static void factorInLanes(Task &task) {
  using Integer = typename Style::Integer;
  Index m = task.rows, n = task.columns;
  Lines<Number> a{task.take<Number>(m * n), n};
  Style::load(a, task, kInput, m, n);
  View<Number> rows{a.data, n, 1}, columns{a.data, 1, n};
  Integer info{};
  for (Index k = 0; k < task.getShorter(); ++k) {
    subtractDots(a[k] + k, n, m - k, rows.from(k, 0), rows.from(0, k), k);
    Integer pivot(k);
    typename Style::Part best{};
    for (Index i = k; i < m; ++i) {
      auto weight = getWeight(a[i][k]);
      pivot = weight > best ? Integer(i) : pivot;
      best = max(weight, best);
    }
    for (Index member = 0; member < task.count; ++member)
      task.get<int32_t>(kPivots, member)[k] = pivot[member];
    exchange<Style>(a, k, pivot, n);
    noteFailure(info, isZero(a[k][k]), k);
    Divisor<Number> divide = getDivisor(a[k][k]);
    for (Index i = k + 1; i < m; ++i)
      a[i][k] = divide(a[i][k]);
    subtractDots(a[k] + k + 1, 1, n - k - 1, columns.from(k + 1, 0), columns.from(0, k), k);
  }
  Style::store(a, task, kFactors, m, n);
  for (Index member = 0; member < task.count; ++member)
    finish(task, member, info[member]);
}

TENON_DENSE_HANDLERS(LU, factorByStrips, factorInLanes)
