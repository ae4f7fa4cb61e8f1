#include "Reflections.h"

namespace tenon::dense {

template <typename Style>
void Reflections<Style>::find(Number *line, Index k, Index length, Number &tau) {
  using Part = typename Style::Part;
  using Unit = typename Style::Unit;
  Index first = getUnitStart<Style>(k);
  auto getHead = [&] { return Style::join(Unit{}, Style::at(line, first), k - first); };
  auto sumSquares = [&] {
    Number sum;
    dot<Style, 1>(&sum, getHead(), line, first, length,
                  [&](int, Index i) { return Style::at(line, i); });
    return real(sum);
  };
  auto changeTail = [&](auto change) {
    Unit head = Style::at(line, first);
    Style::at(line, first) = Style::join(head, change(head), k - first);
    for (Index i = first + Style::kStep; i < length; i += Style::kStep)
      Style::at(line, i) = change(Style::at(line, i));
  };

  Number given = line[k], alpha = given;
  Part tail = sumSquares(), unit(1);
  auto isIdentity = tail < 0;
  constexpr auto kEpsilon = Limits<Part>::epsilon();
  constexpr auto kLeast = Limits<Part>::min() / kEpsilon / kEpsilon;
  if (any(!(tail > kLeast && tail + getSquare(alpha) < 1 / kLeast))) {
    auto parts = max(getLargerPart(getHead()), Real<Unit>{});
    for (Index i = first + Style::kStep; i < length; i += Style::kStep)
      parts = max(getLargerPart(Style::at(line, i)), parts);
    Part largest = Style::largest(parts);
    // In these units, squares neither overflow nor all vanish.
    unit = getPowerOfTwo(max(getLargerPart(alpha), largest));
    Part scale = 1 / unit;
    alpha = alpha * scale;
    changeTail([&](Unit x) { return x * scale; });
    tail = sumSquares();
    isIdentity = largest == 0 && !(tail > 0) && imag(given) == 0;
  }
  Part beta = -copySign(sqrt(tail + getSquare(alpha)), real(alpha));
  Number gap = fromParts<Number>(real(alpha) - beta, imag(alpha));
  Number one = fromParts<Number>(Part(1));
  Number inverse = select(isIdentity, one, Divisor<Number>(gap)(one));
  changeTail([&](Unit x) { return Style::scale(inverse, x); });
  line[k] = select(isIdentity, given, fromParts<Number>(beta * unit));
  tau = select(isIdentity, Number{}, -gap / beta);
}

template <typename Style, int Count, typename Number = NumberOf<Style>>
static void applyToSome(const Number *v, Index k, Index length, Number tau, Lines<Number> lines) {
  Index first = getUnitStart<Style>(k);
  auto x = Style::lead(Style::at(v, first), k - first);
  Number weights[Count];
  dot<Style, Count>(weights, x, v, first, length,
                    [&](int j, Index i) { return Style::at(lines[j], i); });
  TENON_UNROLL for (int j = 0; j < Count; ++j) {
    weights[j] = select(isZero(tau), Number{}, -tau * weights[j]);
  }
  for (Index i = first;; x = Style::at(v, i)) {
    TENON_UNROLL for (int j = 0; j < Count; ++j) {
      Style::at(lines[j], i) = Style::addScaled(Style::at(lines[j], i), weights[j], x);
    }
    if ((i += Style::kStep) >= length)
      return;
  }
}

template <typename Style>
[[gnu::noinline]] void Reflections<Style>::apply(const Number *v, Index k, Index length,
                                                 const Number &tau, Lines<Number> lines,
                                                 Index count) {
  if (!any(!isZero(tau)))
    return;
  Index j = 0;
  for (; j + kLinesAtOnce <= count; j += kLinesAtOnce)
    applyToSome<Style, kLinesAtOnce>(v, k, length, tau, lines.from(j));
  for (; j < count; ++j)
    applyToSome<Style, 1>(v, k, length, tau, lines.from(j));
}

template <typename Style>
void Reflections<Style>::factor(Lines<Number> lines, Index count, Index length, Number *taus) {
  for (Index k = 0; k < lesser(count, length); ++k) {
    find(lines[k], k, length, taus[k]);
    apply(lines[k], k, length, conj(taus[k]), lines.from(k + 1), count - k - 1);
  }
}

template <typename Style>
void Reflections<Style>::multiply(const Task &task, const Product &q, Form form,
                                  Lines<Number> lines, Index count) {
  // The lines of a group stay in the first cache.
  constexpr Index kGroupBytes = 24 << 10, kMostInGroup = 16;
  Index fitting = kGroupBytes / (lines.pitch * Index(sizeof(Number)));
  Index size = greater(kLinesAtOnce, lesser(kMostInGroup, fitting & -kLinesAtOnce));
  double cycles = countCycles<Number>(count, q.length, 2 * q.count);
  task.forEach(divideUp(count, size), cycles, [&](Index group) {
    Index begin = group * size, end = lesser(count, begin + size);
    for (Index step = 0; step < q.count; ++step) {
      Index k = form == Form::Adjoint ? step : q.count - 1 - step;
      // The identity's earlier columns are still zero wherever `v` is not.
      Index j = form == Form::OfIdentity ? greater(begin, k) : begin;
      if (j < end)
        apply(q.vs[k], k + q.offset, q.length, form == Form::Adjoint ? conj(q.taus[k]) : q.taus[k],
              lines.from(j), end - j);
    }
  });
}

template struct Reflections<Along<float>>;
template struct Reflections<Along<double>>;
template struct Reflections<Along<Complex<float>>>;
template struct Reflections<Along<Complex<double>>>;
template struct Reflections<Across<float>>;
template struct Reflections<Across<double>>;
template struct Reflections<Across<Complex<float>>>;
template struct Reflections<Across<Complex<double>>>;

} // namespace tenon::dense
