// Triangular systems. Every form becomes a lower triangle on the left: `x a = b` is
// `a^T x^T = b^T`, and an upper triangle is walked backwards.
#include "Blocks.h"

using namespace tenon::dense;

enum { kTriangle, kSides, kSolution };

static bool isTransposed(const Task &task) { return task.has(kTransposed) != task.has(kFromRight); }
static bool isBackwards(const Task &task) { return task.has(kLower) == isTransposed(task); }

template <typename Number>
static View<Number> getLowerView(const Task &task, const Number *stored) {
  Index n = task.rows;
  View<Number> a{stored, isTransposed(task) ? 1 : n, isTransposed(task) ? n : 1,
                 task.has(kConjugated)};
  return isBackwards(task) ? a.reverse(n) : a;
}

/// The rows or columns of the triangle that one pass over `x` takes.
constexpr Index kBand = 8;

/// Solves for one column, with vectors along the stored rows of the triangle. Those are either
/// multiplied with the known part of `x`, or taken from the rest of it.
template <typename T>
static void solveColumn(const Task &task, T *x) {
  using Style = Along<T>;
  using Unit = typename Style::Unit;
  constexpr Index kStep = Style::kStep;
  Index n = task.rows;
  Lines<const T> a{task.get<T>(kTriangle), n};
  View<T> lower = getLowerView(task, a.data);
  // The conjugate system has the conjugate solution. A dot product conjugates its first factor.
  bool flips = task.has(kConjugated) == isTransposed(task);
  lower.isConjugated = !isTransposed(task);
  conjugate<Style>({x, 0}, flips, n);
  for (Index done = 0; done < n; done += kBand) {
    Index count = lesser(kBand, n - done), top = isBackwards(task) ? n - done - count : done;
    // The part of the stored rows that lies beside the band's own corner.
    Index begin = task.has(kLower) ? 0 : top + count, end = task.has(kLower) ? top : n;
    auto walk = [&](auto body) {
      Index j = begin;
      for (; j + kStep <= end; j += kStep)
        body(j, kVectorBytes, [](const T *from) { return loadWhole<Unit>(from); });
      Index bytes = (end - j) * sizeof(T);
      if (j < end)
        body(j, bytes, [&](const T *from) { return Unit(loadPart(from, bytes)); });
    };
    const T *rows[kBand];
    TENON_UNROLL for (Index i = 0; i < kBand; ++i) rows[i] = a[top + lesser(i, count - 1)];

    if (!isTransposed(task)) {
      typename Style::Sum sums[kBand] = {};
      walk([&](Index j, Index, auto load) {
        Unit known = load(x + j);
        TENON_UNROLL for (Index i = 0; i < kBand; ++i) {
          sums[i] = Style::addDot(sums[i], known, load(rows[i] + j));
        }
      });
      TENON_UNROLL for (Index i = 0; i < kBand; ++i) {
        if (i < count)
          x[top + i] = x[top + i] + -conj(Style::total(sums[i]));
      }
    }
    Lines<T> band{x + (isBackwards(task) ? top + count - 1 : top), isBackwards(task) ? -1 : 1};
    for (Index i = 0; i < count; ++i) {
      T rest = *band[i];
      for (Index k = 0; k < i; ++k)
        rest = addProduct(rest, -lower(done + i, done + k), *band[k]);
      *band[i] = task.has(kUnitDiagonal) ? rest : Divisor<T>(lower(done + i, done + i))(rest);
    }
    // Only the last band is short, and nothing is left beside it.
    if (isTransposed(task) && begin < end) {
      T factors[kBand];
      TENON_UNROLL for (Index i = 0; i < kBand; ++i) factors[i] = x[top + i];
      walk([&](Index j, Index bytes, auto load) {
        Unit sum{};
        TENON_UNROLL for (Index i = 0; i < kBand; ++i) {
          sum = Style::addScaled(sum, factors[i], load(rows[i] + j));
        }
        if (bytes == kVectorBytes)
          storeWhole(x + j, load(x + j) - sum);
        else
          storePart(x + j, Words(load(x + j) - sum), bytes);
      });
    }
  }
  conjugate<Style>({x, 0}, flips, n);
}

template <typename Style, typename T = NumberOf<Style>>
static void solveByColumns(Task &task) {
  Index n = task.rows, sides = task.sides, length = roundUp(n, Style::kStep);
  Index down = task.has(kFromRight) ? 1 : sides, along = task.has(kFromRight) ? n : 1;
  Lines<T> columns{task.take<T>(sides * length), length};
  task.forEach(sides, countCycles<T>(n, n, sides), [&](Index j) {
    Style::at(columns[j], length - Style::kStep) = typename Style::Unit{};
    for (Index i = 0; i < n; ++i)
      columns[j][i] = task.get<T>(kSides)[i * down + j * along];
    solveColumn(task, columns[j]);
  });
  for (Index j = 0; j < sides; ++j)
    for (Index i = 0; i < n; ++i)
      task.get<T>(kSolution)[i * down + j * along] = columns[j][i];
}

template <typename Style, typename T = NumberOf<Style>>
static void solveByStrips(Task &task) {
  constexpr Index kStep = Style::kStep, kLeastRowsForEachColumn = 48;
  Index n = task.rows, sides = task.sides, vectors = divideUp(sides, kStep);
  if (sides <= greater(1, kStep / 4) && n >= kLeastRowsForEachColumn * sides)
    return solveByColumns<Style>(task);
  bool isRight = task.has(kFromRight);
  double cycles = countCycles<T>(n, vectors * kStep, n / 2 + 16);
  // Columns do not affect each other, so the strips may suit the threads.
  Index threads = cycles < kLeastCyclesToShare ? 1 : task.threads;
  Index strips = lesser(vectors, divideUp(vectors, kStripVectors * threads) * threads);
  T *memory = task.take<T>(n * vectors * kStep);
  task.forEach(strips, cycles, [&](Index strip) {
    if (task.isCancelled())
      return;
    Index left = vectors * strip / strips * kStep, right = vectors * (strip + 1) / strips * kStep;
    Block<T> x{{memory + n * left, right - left}, lesser(right, sides) - left};
    Block<T> given = isBackwards(task) ? x.reverse(n) : x;
    Index offset = isRight ? left * n : left, pitch = isRight ? n : sides;
    loadBlock(given, n, task.get<T>(kSides) + offset, pitch, isRight);
    solveLower(getLowerView(task, task.get<T>(kTriangle)), task.has(kUnitDiagonal), x, n);
    storeBlock(given, n, task.get<T>(kSolution) + offset, pitch, isRight);
  });
}

template <typename Style, typename Number = NumberOf<Style>>
static void solveInLanes(Task &task) {
  Index n = task.rows, sides = task.sides;
  Number *stored = task.take<Number>(n * n), *b = task.take<Number>(n * sides);
  Style::load({stored, 0}, task, kTriangle, 1, n * n);
  Style::load({b, 0}, task, kSides, 1, n * sides);
  View<Number> a = getLowerView(task, stored);
  View<Number> rows{a.data, a.along, a.down, a.isConjugated};
  Index down = task.has(kFromRight) ? 1 : sides, along = task.has(kFromRight) ? n : 1;
  Lines<Number> x =
      isBackwards(task) ? Lines<Number>{b + (n - 1) * down, -down} : Lines<Number>{b, down};
  for (Index i = 0; i < n; ++i) {
    subtractDots(x[i], along, sides, View<Number>{x.data, along, x.pitch}, rows.from(0, i), i);
    if (task.has(kUnitDiagonal))
      continue;
    Divisor<Number> divide(a(i, i));
    for (Index j = 0; j < sides; ++j)
      x[i][j * along] = divide(x[i][j * along]);
  }
  Style::store({b, 0}, task, kSolution, 1, n * sides);
}

TENON_DENSE_HANDLERS(Solve, solveByStrips, solveInLanes)
