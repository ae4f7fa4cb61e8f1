#include "BlockReflections.h"

#include "Blocks.h"

namespace tenon::dense {
namespace {

/// The product of the reflections in one vector's width of a strip, or its adjoint.
///
/// Applied in turn they subtract V y from c, where y(i) is tau(i) v(i)^H times what the earlier
/// ones left. That is a unit triangular system for y, with coefficients tau(i) v(i)^H v(j).
template <typename T>
class Blocks {
public:
  using Style = Along<T>;
  static constexpr Index kStep = Style::kStep, kWidth = Strips<T>::kWidth;

  Blocks(Task &task, const Strips<T> &packed, const T *taus, Index count, bool isAdjoint)
      : packed(packed), taus(taus), count(count), isAdjoint(isAdjoint),
        heads{{task.take<T>(count * kStep), kStep}, kStep},
        coefficients{{task.take<T>(count * kStep), kStep}, kStep} {}

  /// `top` is the number of the block's first reflection, here and below.
  void prepare(Index top) const {
    Index size = getSize(top);
    Block<T> v = getColumns(top), head = heads.from(top);
    for (Index i = 0; i < size; ++i) {
      auto below = Style::join(Style::at(v[top + i], 0), typename Style::Unit{}, i - 1);
      Style::at(head[i], 0) = below + Style::lead(typename Style::Unit{}, i);
    }
    project(top, coefficients.from(top), head, v.from(top + size));
  }

  void apply(Index top, Block<T> c) const {
    Index size = getSize(top);
    alignas(kVectorBytes) T memory[kStep * kWidth];
    Block<T> y{{memory, kWidth}, c.width};
    project(top, y, c.from(top), c.from(top + size));
    View<T> system = coefficients.from(top).view();
    solveLower(isAdjoint ? system : system.reverse(size), /*hasUnitDiagonal=*/true,
               isAdjoint ? y : y.reverse(size), size);
    subtractProduct(c.from(top), heads.from(top).view(), y, size, size);
    subtractProduct(c.from(top + size), getColumns(top).from(top + size).view(), y,
                    packed.rows - top - size, size);
  }

private:
  Index getSize(Index top) const { return lesser(kStep, count - top); }
  Block<T> getColumns(Index top) const { return packed[top / kWidth].from(0, top % kWidth); }

  /// Row `i` of `y` becomes tau(i) v(i)^H times the rows `upper` and `lower`.
  void project(Index top, Block<T> y, Block<T> upper, Block<T> lower) const {
    Index size = getSize(top);
    for (Index i = 0; i < size; ++i)
      for (Index j = 0; j < y.width; j += kStep)
        Style::at(y[i], j) = typename Style::Unit{};
    subtractProduct(y, heads.from(top).view().getAdjoint(), upper, size, size);
    subtractProduct(y, getColumns(top).from(top + size).view().getAdjoint(), lower, size,
                    packed.rows - top - size);
    for (Index i = 0; i < size; ++i) {
      T tau = isAdjoint ? conj(taus[top + i]) : taus[top + i];
      for (Index j = 0; j < y.width; j += kStep)
        Style::at(y[i], j) =
            isZero(tau) ? typename Style::Unit{} : Style::scale(-tau, Style::at(y[i], j));
    }
  }

  Strips<T> packed;
  const T *taus;
  Index count;
  bool isAdjoint;
  /// The first rows of each V, with their ones and zeros.
  Block<T> heads, coefficients;
};

} // namespace

template <typename T>
void BlockReflections<T>::factor(Task task, Index rows, Index columns, Stored<T> given,
                                 Stored<T> result, T *taus) {
  using Style = Along<T>;
  constexpr Index kStep = Style::kStep, kWidth = Strips<T>::kWidth;
  Index steps = lesser(rows, columns);
  Strips<T> a(task, rows, columns);
  Lines<T> lines = takeLines<Style>(task, kStep, a.rows);
  Blocks<T> blocks(task, a, taus, steps, /*isAdjoint=*/true);
  auto factorStrip = [&](Index strip) {
    for (Index j = 0, top = strip * kWidth; j < kWidth && top < steps; j += kStep, top += kStep) {
      Block<T> panel = a[strip].from(0, j);
      Index width = lesser(kStep, panel.width), height = a.rows - top;
      copy(lines.data, lines.pitch, panel[top], panel.pitch, height, width, Ends::Padded, true);
      Reflections<Style>::factor(lines, width, height, taus + top);
      copy(panel[top], panel.pitch, lines.data, lines.pitch, width, height, Ends::Padded, true);
      if (top + kStep < a.columns)
        blocks.prepare(top);
      if (kStep < panel.width)
        blocks.apply(top, panel.from(0, kStep));
    }
  };
  auto update = [&](Index k, Index strip) {
    if (k == 0)
      a.load(strip, given.data, given.pitch, given.isTransposed);
    for (Index top = k * kWidth; top < lesser(steps, (k + 1) * kWidth); top += kStep)
      blocks.apply(top, a[strip]);
  };
  a.load(0, given.data, given.pitch, given.isTransposed);
  if (eliminate(task, a, divideUp(steps, kWidth), factorStrip, update))
    task.forEach(a.count, a.countMovingCycles(), [&](Index strip) {
      a.store(strip, result.data, result.pitch, result.isTransposed);
    });
}

template <typename T>
void BlockReflections<T>::multiply(Task task, const Product &q, Form form, Index columns,
                                   Stored<T> given, Stored<T> result, bool isConjugated) {
  using Style = Along<T>;
  constexpr Index kStep = Style::kStep, kWidth = Strips<T>::kWidth;
  bool isAdjoint = form == Form::Adjoint, isIdentity = form == Form::OfIdentity;
  Index m = q.length, count = q.count;
  Strips<T> vs(task, m, count), c(task, m, columns);
  Blocks<T> blocks(task, vs, q.taus, count, isAdjoint);
  task.forEach(vs.count, countCycles<T>(m, count, kStep + 8), [&](Index strip) {
    vs.load(strip, q.vs.data, q.vs.pitch, q.vs.isTransposed);
    for (Index top = strip * kWidth; top < lesser(count, (strip + 1) * kWidth); top += kStep)
      blocks.prepare(top);
  });
  task.forEach(c.count, countCycles<T>(m, c.columns, count), [&](Index turn) {
    // The identity's last strip has the most work.
    Index strip = c.count - 1 - turn, left = strip * kWidth;
    Block<T> block = c[strip];
    if (isIdentity) {
      clear<Style>(block, m);
      for (Index j = 0; j < lesser(block.width, m - left); ++j)
        block[left + j][j] = fromParts<T>(1);
    } else {
      c.load(strip, given.data, given.pitch, given.isTransposed);
    }
    conjugate<Style>(block, isConjugated ? m : 0, block.width);
    for (Index done = 0; done < count && !task.isCancelled(); done += kStep) {
      Index top = isAdjoint ? done : roundUp(count, kStep) - kStep - done;
      Index skipped = isIdentity ? greater(0, top - left) : 0;
      if (skipped < block.width)
        blocks.apply(top, block.from(0, skipped));
    }
    conjugate<Style>(block, isConjugated ? m : 0, block.width);
    c.store(strip, result.data, result.pitch, result.isTransposed);
  });
}

template struct BlockReflections<float>;
template struct BlockReflections<double>;
template struct BlockReflections<Complex<float>>;
template struct BlockReflections<Complex<double>>;

} // namespace tenon::dense
