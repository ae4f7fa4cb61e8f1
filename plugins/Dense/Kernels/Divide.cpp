// Once its two halves are diagonal, a matrix is a diagonal one plus a term of rank one, in `z`. The
// vectors keep their lines throughout, and are zero outside the columns of their part.
#include "Divide.h"

#include "Blocks.h"
#include "Secular.h"

#include <initializer_list>

namespace tenon::dense {
namespace {

template <typename R>
class Conquest {
public:
  using Style = Along<R>;
  using Unit = Vector<R>;
  static constexpr Index kStep = Style::kStep;

  Conquest(Task &task, const Bands<R> &bands, Lines<R> left, Lines<R> right)
      : task(task), d(bands.diagonal), e(bands.beside), n(bands.order), left(left), right(right),
        z(takeLine<R>()), order(takeLine<int32_t>()), kept(takeLine<int32_t>()),
        places(takeLine<int32_t>()), halves(takeLine<int32_t>()),
        secular{takeLine<R>(), takeLine<R>(), takeLine<R>(), takeLine<R>(), left.data != nullptr},
        mixtures(takeLines<Style>(task, n, n)), before(takeLines<Style>(task, n, n).data),
        after(takeLines<Style>(task, n, n).data) {}

  void solveSymmetric(Index begin, Index end) {
    if (end - begin < 2)
      return;
    Index middle = (begin + end) / 2;
    R link = e[middle - 1], root = sqrt(abs(link));
    d[middle - 1] -= abs(link);
    d[middle] -= abs(link);
    solveSymmetric(begin, middle);
    solveSymmetric(middle, end);
    for (Index i = begin; i < end; ++i) {
      z[i] = i < middle ? root * right[i][middle - 1] : copySign(root, link) * right[i][middle];
      halves[i] = i < middle ? kUpper : kLower;
    }
    merge({begin, middle, end, end}, 2 * abs(link));
  }

  /// If there is one more column than there are rows, the last right vector is taken to zero.
  void solveBidiagonal(Index begin, Index end, Index columnEnd) {
    if (begin == end)
      return;
    Index middle = (begin + end) / 2;
    solveBidiagonal(begin, middle, middle + 1);
    solveBidiagonal(middle + 1, end, columnEnd);
    R alpha = d[middle], beta = middle + 1 < columnEnd ? e[middle] : 0;
    for (Index i = begin; i < columnEnd; ++i) {
      z[i] = i <= middle ? alpha * right[i][middle] : beta * right[i][middle + 1];
      halves[i] = i < middle ? kUpper : i > middle ? kLower : kBoth;
    }
    d[middle] = 0;
    Range range{begin, middle + 1, end, columnEnd};
    if (end < columnEnd && z[end] != 0)
      rotate(right, range, end, middle, gather(end, middle));
    merge(range, max(abs(alpha), abs(beta)));
  }

private:
  /// The columns in which a vector is not zero.
  enum Half : int32_t { kUpper, kBoth, kLower };
  struct Range {
    /// The columns of the lower half start at `boundary`.
    Index begin, boundary, end, columnEnd;
  };
  struct Turn {
    R cosine, sine;
  };

  template <typename X>
  X *takeLine() {
    return task.take<X>(n + 2 * kStep);
  }

  Turn getTurn(Index from, Index to) const {
    R unit = getPowerOfTwo(max(abs(z[from]), abs(z[to]))), x = z[from] / unit, y = z[to] / unit;
    R length = sqrt(x * x + y * y);
    return {y / length, -x / length};
  }

  /// Moves all of one element of `z` into another.
  Turn gather(Index from, Index to) {
    Turn turn = getTurn(from, to);
    z[to] = turn.cosine * z[to] - turn.sine * z[from];
    return turn;
  }

  void rotate(Lines<R> vectors, Range range, Index from, Index to, Turn turn) const {
    if (vectors.data)
      rotateLines<Style>(vectors[from], vectors[to], turn.cosine, turn.sine,
                         getUnitStart<Style>(range.begin), range.columnEnd);
  }

  /// Lists the lines by their values.
  void rank(Range range) {
    using Positions = typename Style::Positions;
    // No index may be stale, whatever the values.
    for (Index i = range.begin; i < range.end; ++i)
      order[i - range.begin] = i;
    for (Index first = getUnitStart<Style>(range.begin); first < range.end; first += kStep) {
      Positions own = Style::getPositions() + Positions(first), ranks{};
      Unit values = Style::at(d, first);
      for (Index j = range.begin; j < range.end; ++j)
        ranks -= d[j] < values || (d[j] == values && Positions(j) < own);
      for (Index i = greater(first, range.begin); i < lesser(first + kStep, range.end); ++i)
        order[ranks[i - first]] = i;
    }
  }

  /// Keeps the lines that are not yet vectors of the whole. Those with a negligible `z` are, and
  /// of two with nearly one value, one can be made so.
  Index deflate(Range range, R tolerance, R leastWeight) {
    Index count = 0, arrow = secular.isSquared ? range.boundary - 1 : -1;
    if (arrow >= 0) {
      kept[count++] = arrow;
      z[arrow] = copySign(max(abs(z[arrow]), tolerance), z[arrow]);
    }
    rank(range);
    for (Index position = 0; position < range.end - range.begin; ++position) {
      Index i = order[position], last = count > 0 ? kept[count - 1] : arrow;
      if (i == arrow || abs(z[i]) <= leastWeight)
        continue;
      if (arrow >= 0)
        d[i] = max(d[i], tolerance / 2);
      R gap = last == arrow ? 0 : d[i] - d[last], ratio = last == arrow ? 1 : abs(z[i] / z[last]);
      if (last != arrow && gap <= tolerance * (arrow >= 0 ? 1 : ratio + 1 / ratio)) {
        Turn turn = gather(last, i);
        rotate(left, range, last, i, turn);
        rotate(right, range, last, i, turn);
        d[last] += gap * turn.sine * turn.sine;
        d[i] -= gap * turn.sine * turn.sine;
        halves[i] = halves[i] == halves[last] ? halves[i] : kBoth;
        --count;
      }
      kept[count++] = i;
    }
    return count;
  }

  /// `link` is the size of the term of rank one.
  void merge(Range range, R link) {
    R norm = link;
    for (Index i = range.begin; i < range.end; ++i)
      norm = max(abs(d[i]), norm);
    // Beside the whole matrix's norm, such a part is as good as zero.
    if (norm < Limits<R>::min() / Limits<R>::epsilon() || task.isCancelled())
      return;
    R tolerance = 2 * Limits<R>::epsilon() * norm, unit = getPowerOfTwo(norm);
    R weightUnit = secular.isSquared ? unit : sqrt(unit);
    Index count = deflate(range, tolerance, secular.isSquared ? tolerance : tolerance / sqrt(link));
    if (count == 0)
      return;
    secular.count = count;
    secular.squares = 0;
    Index ends[] = {0, 0, 0};
    for (Index i = 0; i < count; ++i) {
      secular.d[i] = d[kept[i]] / unit;
      secular.z[i] = z[kept[i]] / weightUnit;
      secular.squares += secular.z[i] * secular.z[i];
      for (Index half = halves[kept[i]] + 1; half <= kLower; ++half)
        ++ends[half];
    }
    for (Index i = 0; i < count; ++i)
      places[i] = ends[halves[kept[i]]]++;
    // Spare lanes must not slow the others down with subnormal numbers.
    storeWhole(secular.d + count, Unit(8));
    storeWhole(secular.z + count, Unit(1));

    forEachUnit(30, [&](Index first) { secular.findRoots(first); });
    forEachUnit(5, [&](Index first) {
      secular.fitWeights(first);
      Unit values = secular.getValues(first) * unit;
      for (Index j = first; j < lesser(count, first + kStep); ++j)
        d[kept[j]] = values[j - first];
    });
    for (Lines<R> vectors : {left, right}) {
      if (!vectors.data)
        continue;
      forEachUnit(10, [&](Index first) {
        secular.formVectors(first, vectors.data == left.data, mixtures, places);
      });
      mix(vectors, range, ends[kUpper], ends[kBoth]);
    }
  }

  void forEachUnit(double cyclesForEachPole, auto body) const {
    Index units = divideUp(secular.count, kStep);
    task.forEach(units, cyclesForEachPole * units * secular.count,
                 [&](Index i) { body(i * kStep); });
  }

  /// Replaces the kept lines by minus their mixtures. By their places, the lines before
  /// `lowerBegin` are zero in the lower half's columns, and those from `upperEnd` on in the upper
  /// half's.
  void mix(Lines<R> vectors, Range range, Index lowerBegin, Index upperEnd) const {
    constexpr Index kWidth = Strips<R>::kWidth;
    Index count = secular.count, begin = getUnitStart<Style>(range.begin);
    Index end = roundUp(range.columnEnd, kStep);
    View<R> factors{mixtures.data, 1, mixtures.pitch};
    double cycles = countCycles<R>(count, end - begin, count / 2);
    task.forEach(divideUp(end - begin, kWidth), cycles, [&](Index strip) {
      Index first = begin + strip * kWidth, width = lesser(kWidth, end - first);
      Lines<R> old{before + strip * kWidth * count, width};
      Block<R> mixed{{after + strip * kWidth * count, width}, width};
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < width; j += kStep) {
          Style::at(old[places[i]], j) = Style::at(vectors[kept[i]], first + j);
          Style::at(mixed[i], j) = Unit{};
        }
      }
      Index from = first >= range.boundary ? lowerBegin : 0;
      Index to = first + width <= range.boundary ? upperEnd : count;
      subtractProduct(mixed, factors.from(0, from), old.from(from), count, to - from);
      for (Index i = 0; i < count; ++i)
        for (Index j = 0; j < width; j += kStep)
          Style::at(vectors[kept[i]], first + j) = Style::at(mixed[i], j);
    });
  }

  Task &task;
  R *d, *e;
  Index n;
  Lines<R> left, right;
  R *z;
  /// `kept` lists the lines of the secular equation, and `places` orders those by their halves.
  int32_t *order, *kept, *places, *halves;
  Secular<R> secular;
  Lines<R> mixtures;
  R *before, *after;
};

} // namespace

template <typename R>
void divideAndConquer(Task task, const Bands<R> &bands, Lines<R> left, Lines<R> right) {
  Conquest<R> conquest(task, bands, left, right);
  if (left.data)
    conquest.solveBidiagonal(0, bands.order, bands.order);
  else
    conquest.solveSymmetric(0, bands.order);
  for (Index i = 0; i < bands.order; ++i)
    bands.beside[i] = 0;
}

template void divideAndConquer(Task, const Bands<float> &, Lines<float>, Lines<float>);
template void divideAndConquer(Task, const Bands<double> &, Lines<double>, Lines<double>);

} // namespace tenon::dense
