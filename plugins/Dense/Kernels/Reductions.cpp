// A step's update is put off until the next step reads the matrix, which so passes through the
// cache once a step.
#include "Reductions.h"

namespace tenon::dense {

template <typename Style>
static Index countShares(const Task &task, Index count, Index length) {
  return Style::kStep > 1 ? task.countReductionShares(count, length) : 1;
}

/// Calls `step.visit<Count>(line, sum)` for runs of the lines from `begin` to `end`, which add to
/// the units of `sum` from `first` on. Threads take shares, each with a line of `spare` for its
/// sum. A share keeps its lines from step to step, and they stay in its thread's cache.
template <typename Style, typename Step, typename Number = NumberOf<Style>>
static void visitLines(const Task &task, const Step &step, Index begin, Index end, Index first,
                       Index length, Number *sum, Lines<Number> spare) {
  constexpr Index kBlock = greater(Style::kStep, kLinesAtOnce);
  constexpr int kCount = Step::kWalksSeveral ? kLinesAtOnce : 1;
  Index shares = countShares<Style>(task, end - begin, length - first);
  auto run = [&](Index share) __attribute__((noinline)) {
    // Stores to the matrix cannot change a copy, which so stays in registers.
    Step own = step;
    Number *part = share == 0 ? sum : spare[share];
    for (Index i = first; i < length; i += Style::kStep)
      Style::at(part, i) = typename Style::Unit{};
    for (Index block = begin / kBlock; block * kBlock < end; ++block) {
      if ((block & (shares - 1)) != share)
        continue;
      Index line = greater(begin, block * kBlock), last = lesser(end, (block + 1) * kBlock);
      for (; kCount > 1 && line + kCount <= last; line += kCount)
        own.template visit<kCount>(line, part);
      for (; line < last; ++line)
        own.template visit<1>(line, part);
    }
  };
  if (shares == 1)
    return run(0);
  task.forEach(shares, kLeastCyclesToShare, run);
  for (Index share = 1; share < shares; ++share)
    for (Index i = first; i < length; i += Style::kStep)
      Style::at(sum, i) = Style::at(sum, i) + Style::at(spare[share], i);
}

namespace {
/// Only the units from the diagonal's on are kept up to date. By symmetry, those after it also
/// give the terms of `A v` that the others would, in `mirrored`.
template <typename Style, typename Number = NumberOf<Style>>
struct SymmetricStep {
  using Unit = typename Style::Unit;
  /// The lines of a run must have their diagonal in one unit.
  static constexpr bool kWalksSeveral = Style::kStep > 1;

  Unit update(Unit x, Number ofV, Number ofW, Index i) const {
    return x + Style::addScaled(Style::scale(ofV, Style::at(lastV, i)), ofW, Style::at(lastW, i));
  }

  template <int Count>
  [[gnu::always_inline]] void visit(Index line, Number *sum) const {
    Number ofV[Count], ofW[Count], factors[Count];
    typename Style::Sum dots[Count] = {};
    TENON_UNROLL for (int j = 0; j < Count; ++j) {
      ofV[j] = -conj(lastW[line + j]);
      ofW[j] = -conj(lastV[line + j]);
      factors[j] = v[line + j];
    }
    Index corner = getUnitStart<Style>(line);
    for (Index i = corner; i < n; i += Style::kStep) {
      Unit part{}, own = i == corner ? Unit{} : Style::at(v, i), xs[Count];
      TENON_UNROLL for (int j = 0; j < Count; ++j) {
        xs[j] = update(Style::at(a[line + j], i), ofV[j], ofW[j], i);
        part = Style::addScaled(part, factors[j], xs[j]);
        dots[j] = Style::addDot(dots[j], own, xs[j]);
      }
      TENON_UNROLL for (int j = 0; j < Count; ++j) Style::at(a[line + j], i) = xs[j];
      Style::at(sum, i) = Style::at(sum, i) + part;
    }
    if (corner + Style::kStep < n) {
      TENON_UNROLL for (int j = 0; j < Count; ++j) mirrored[line + j] = conj(Style::total(dots[j]));
    }
  }

  Lines<Number> a;
  Index n;
  const Number *v, *lastV, *lastW;
  Number *mirrored;
};

/// Reflecting a column from the left gives its element of the `row` that is to be reflected from
/// the right. The product of the matrix with that row is summed in the same pass.
template <typename Style, typename Number = NumberOf<Style>>
struct GeneralStep {
  using Unit = typename Style::Unit;
  static constexpr bool kWalksSeveral = true;

  template <int Count>
  [[gnu::always_inline]] void visit(Index line, Number *sum) const {
    Index first = getUnitStart<Style>(k);
    Number owed[Count], weights[Count], factors[Count];
    TENON_UNROLL for (int j = 0; j < Count; ++j) owed[j] = -conj(lastV[line + j]);
    auto getUpdated = [&](int j, Index i) {
      return Style::addScaled(Style::at(a[line + j], i), owed[j], Style::at(last, i));
    };
    Unit u = Style::lead(Style::at(a[k], first), k - first);
    dot<Style, Count>(weights, u, a[k], first, length, getUpdated);
    TENON_UNROLL for (int j = 0; j < Count; ++j) {
      weights[j] = -conj(tau) * weights[j];
      Number top = conj(addProduct(a[line + j][k], owed[j], last[k]) + weights[j]);
      // The sum is divided by the row's norm, which must not be subnormal.
      row[line + j] = factors[j] = select(getWeight(top) < Limits<Number>::min(), Number{}, top);
    }
    for (Index i = first;; u = Style::at(a[k], i)) {
      Unit part{}, xs[Count];
      TENON_UNROLL for (int j = 0; j < Count; ++j) {
        xs[j] = Style::addScaled(getUpdated(j, i), weights[j], u);
        part = Style::addScaled(part, factors[j], xs[j]);
      }
      TENON_UNROLL for (int j = 0; j < Count; ++j) Style::at(a[line + j], i) = xs[j];
      Style::at(sum, i) = Style::at(sum, i) + part;
      if ((i += Style::kStep) >= length)
        return;
    }
  }

  Lines<Number> a;
  Index length, k;
  Number tau;
  /// Column `j` has yet to lose `last` times the conjugate of `lastV[j]`.
  const Number *last, *lastV;
  Number *row;
};
} // namespace

/// H^H A H is A - v w^H - w v^H, where w = tau A v - |tau|^2 (v^H A v) v / 2.
template <typename Style>
void Reductions<Style>::tridiagonalize(Task task, Lines<Number> a, const Bands<Part> &bands,
                                       Number *taus) {
  constexpr Index kStep = Style::kStep;
  Index n = bands.order;
  Lines<Number> spare = takeLines<Style>(task, 4 + countShares<Style>(task, n, n), n);
  clear<Style>(spare, 5);
  for (Index k = 0, next = 1; k < n && !task.isCancelled(); ++k, ++next) {
    Number *v = spare[k % 2], *w = spare[2 + k % 2];
    SymmetricStep<Style> step{a, n, v, spare[next % 2], spare[2 + next % 2], spare[4]};
    Number ofV = -conj(step.lastW[k]), ofW = -conj(step.lastV[k]);
    for (Index i = getUnitStart<Style>(k); i < n; i += kStep)
      Style::at(a[k], i) = step.update(Style::at(a[k], i), ofV, ofW, i);
    bands.diagonal[k] = real(a[k][k]);
    if (next == n)
      return;
    Reflections<Style>::find(a[k], next, n, taus[k]);
    bands.beside[k] = real(a[k][next]);
    Index first = getUnitStart<Style>(next);
    Style::at(v, first) = Style::lead(Style::at(a[k], first), next - first);
    for (Index i = first + kStep; i < n; i += kStep)
      Style::at(v, i) = Style::at(a[k], i);

    visitLines<Style>(task, step, next, n, first, n, w, spare.from(4));
    typename Style::Sum sum{};
    for (Index i = first; i < n; i += kStep) {
      Style::at(w, i) = Style::at(w, i) + Style::at(spare[4], i);
      sum = Style::addDot(sum, Style::at(v, i), Style::at(w, i));
    }
    Part weight = -getSquare(taus[k]) * real(Style::total(sum)) / 2;
    for (Index i = first; i < n; i += kStep)
      Style::at(w, i) = Style::addScaled(Style::at(v, i) * weight, taus[k], Style::at(w, i));
  }
}

template <typename Style>
void Reductions<Style>::bidiagonalize(Task task, Lines<Number> a, Index length, Lines<Number> rows,
                                      const Bands<Part> &bands, Number *leftTaus,
                                      Number *rightTaus) {
  constexpr Index kStep = Style::kStep;
  Index n = bands.order;
  Lines<Number> sums = takeLines<Style>(task, 1 + countShares<Style>(task, n, length), length);
  clear<Style>(sums, 2);
  for (Index k = 0, next = 1; k < n && !task.isCancelled(); ++k, ++next) {
    Number *sum = sums[k % 2], *last = sums[next % 2];
    Index first = getUnitStart<Style>(k);
    for (Index i = first; i < length; i += kStep)
      Style::at(a[k], i) = Style::at(a[k], i) + -Style::at(last, i);
    Reflections<Style>::find(a[k], k, length, leftTaus[k]);
    bands.diagonal[k] = real(a[k][k]);
    if (next == n)
      return;

    GeneralStep<Style> step{a, length, k, leftTaus[k], last, rows[greater(k - 1, 0)], rows[k]};
    visitLines<Style>(task, step, next, n, first, length, sum, sums.from(1));
    Reflections<Style>::find(rows[k], next, n, rightTaus[k]);
    Part beta = bands.beside[k] = real(rows[k][next]);
    auto isIdentity = isZero(rightTaus[k]);
    // This is tau A v, since v is (row - beta e) / (-tau beta).
    for (Index i = first; i < length; i += kStep)
      Style::at(sum, i) = select(isIdentity, typename Style::Unit{},
                                 Style::at(a[next], i) + -Style::at(sum, i) / beta);
  }
}

template struct Reductions<Along<float>>;
template struct Reductions<Along<double>>;
template struct Reductions<Along<Complex<float>>>;
template struct Reductions<Along<Complex<double>>>;
template struct Reductions<Across<float>>;
template struct Reductions<Across<double>>;
template struct Reductions<Across<Complex<float>>>;
template struct Reductions<Across<Complex<double>>>;

} // namespace tenon::dense
