// Householder's QR, and products with its Q. Few columns are lines, which take the reflections one
// at a time. More are strips, which take as many at a time as a vector has elements.
#include "Blocks.h"
#include "Reflections.h"

using namespace tenon::dense;

/// Without `c`, the lines or strips start as the identity's columns. `c Q` is `(Q^H c^H)^H`.
namespace {
struct Target {
  explicit Target(const Task &task)
      : isIdentity(task.routine == Routine::FormQ), isRight(task.has(kFromRight)),
        isAdjoint(task.has(kTransposed) != isRight),
        columns(isIdentity ? task.columns : task.sides), result(isIdentity ? 2 : 3) {}

  static constexpr Index kFactors = 0, kTaus = 1, kGiven = 2;
  bool isIdentity, isRight, isAdjoint;
  Index columns, result;
};

/// The product of the reflections in one vector's width of a strip, or its adjoint.
///
/// Applied in turn they subtract V y from c, where y(i) is tau(i) v(i)^H times what the earlier
/// ones left. That is a unit triangular system for y, with coefficients tau(i) v(i)^H v(j).
template <typename T>
class BlockReflections {
public:
  using Style = Along<T>;
  static constexpr Index kStep = Style::kStep, kWidth = Strips<T>::kWidth;

  BlockReflections(Task &task, const Strips<T> &packed, const T *taus, Index count, bool isAdjoint)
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

template <typename Style>
static void factorLines(Task &task) {
  Index m = task.rows, n = task.columns;
  auto a = takeLines<Style>(task, n, m), taus = takeLines<Style>(task, 1, task.getShorter());
  Style::load(a, task, 0, m, n, /*transposed=*/true);
  Reflections<Style>::factor(a, n, m, taus.data);
  Style::store(a, task, 1, m, n, /*transposed=*/true);
  Style::store(taus, task, 2, 1, task.getShorter());
}

template <typename Style, typename T = NumberOf<Style>>
static void factorOne(Task &task) {
  if (!task.blocksReflections())
    return factorLines<Style>(task);
  constexpr Index kStep = Style::kStep, kWidth = Strips<T>::kWidth;
  Index steps = task.getShorter();
  Strips<T> a(task, task.rows, task.columns);
  Lines<T> columns = takeLines<Style>(task, kStep, a.rows);
  T *taus = task.get<T>(2);
  BlockReflections<T> blocks(task, a, taus, steps, /*isAdjoint=*/true);
  auto factor = [&](Index strip) {
    for (Index j = 0, top = strip * kWidth; j < kWidth && top < steps; j += kStep, top += kStep) {
      Block<T> panel = a[strip].from(0, j);
      Index width = lesser(kStep, panel.width), height = a.rows - top;
      copy(columns.data, columns.pitch, panel[top], panel.pitch, height, width, Ends::Padded, true);
      Reflections<Style>::factor(columns, width, height, taus + top);
      copy(panel[top], panel.pitch, columns.data, columns.pitch, width, height, Ends::Padded, true);
      if (top + kStep < a.columns)
        blocks.prepare(top);
      if (kStep < panel.width)
        blocks.apply(top, panel.from(0, kStep));
    }
  };
  auto update = [&](Index k, Index strip) {
    if (k == 0)
      a.load(strip, task.get<T>(0), a.columns);
    for (Index top = k * kWidth; top < lesser(steps, (k + 1) * kWidth); top += kStep)
      blocks.apply(top, a[strip]);
  };
  a.load(0, task.get<T>(0), a.columns);
  if (eliminate(task, a, divideUp(steps, kWidth), factor, update))
    task.forEach(a.count, a.countMovingCycles(),
                 [&](Index strip) { a.store(strip, task.get<T>(1), a.columns); });
}

template <typename Style>
static void multiplyLines(Task &task) {
  using Form = typename Reflections<Style>::Form;
  Target target(task);
  Index m = task.rows, n = target.columns, count = task.reflections;
  Index rows = target.isRight ? n : m, columns = target.isRight ? m : n;
  auto vs = takeLines<Style>(task, task.columns, m), c = takeLines<Style>(task, n, m);
  auto taus = takeLines<Style>(task, 1, count);
  Style::load(vs, task, Target::kFactors, m, task.columns, /*transposed=*/true);
  Style::load(taus, task, Target::kTaus, 1, count);
  if (target.isIdentity) {
    setToIdentity<Style>(c, 0, lesser(m, n));
    clear<Style>(c.from(lesser(m, n)), n - lesser(m, n));
  } else {
    Style::load(c, task, Target::kGiven, rows, columns, !target.isRight);
  }
  conjugate<Style>(c, target.isRight ? n : 0, m);
  Form form = target.isIdentity ? Form::OfIdentity : target.isAdjoint ? Form::Adjoint : Form::Plain;
  Reflections<Style>::multiply(task, {vs, taus.data, count, m}, form, c, n);
  conjugate<Style>(c, target.isRight ? n : 0, m);
  Style::store(c, task, target.result, rows, columns, !target.isRight);
}

template <typename Style, typename T = NumberOf<Style>>
static void multiplyOne(Task &task) {
  if (!task.blocksReflections())
    return multiplyLines<Style>(task);
  constexpr Index kStep = Style::kStep, kWidth = Strips<T>::kWidth;
  Target target(task);
  Index m = task.rows, count = task.reflections;
  Strips<T> vs(task, m, count), c(task, m, target.columns);
  BlockReflections<T> blocks(task, vs, task.get<T>(Target::kTaus), count, target.isAdjoint);
  task.forEach(vs.count, countCycles<T>(m, count, kStep + 8), [&](Index strip) {
    vs.load(strip, task.get<T>(Target::kFactors), task.columns);
    for (Index top = strip * kWidth; top < lesser(count, (strip + 1) * kWidth); top += kStep)
      blocks.prepare(top);
  });
  task.forEach(c.count, countCycles<T>(m, c.columns, count), [&](Index turn) {
    // The identity's last strip has the most work.
    Index strip = c.count - 1 - turn, left = strip * kWidth;
    Index length = target.isRight ? m : c.columns;
    Block<T> block = c[strip];
    if (target.isIdentity) {
      clear<Style>(block, m);
      for (Index j = 0; j < lesser(block.width, m - left); ++j)
        block[left + j][j] = fromParts<T>(1);
    } else {
      c.load(strip, task.get<T>(Target::kGiven), length, target.isRight);
    }
    conjugate<Style>(block, target.isRight ? m : 0, block.width);
    for (Index done = 0; done < count && !task.isCancelled(); done += kStep) {
      Index top = target.isAdjoint ? done : roundUp(count, kStep) - kStep - done;
      Index skipped = target.isIdentity ? greater(0, top - left) : 0;
      if (skipped < block.width)
        blocks.apply(top, block.from(0, skipped));
    }
    conjugate<Style>(block, target.isRight ? m : 0, block.width);
    c.store(strip, task.get<T>(target.result), length, target.isRight);
  });
}

TENON_DENSE_HANDLERS(QR, factorOne, factorLines)
TENON_DENSE_HANDLERS(MultiplyByQ, multiplyOne, multiplyLines)
