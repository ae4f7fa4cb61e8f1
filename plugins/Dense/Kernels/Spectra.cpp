// Hermitian eigenproblems and singular value decompositions. Reflections reduce the matrix to two
// real bands, an iteration finds their vectors, and the reflections take those back.
#include "Iterations.h"
#include "Reflections.h"

using namespace tenon::dense;

enum { kInput, kValues, kInfo, kFirstVectors, kSecondVectors };

namespace {
/// What the two routines share.
template <typename Style>
struct Spectrum {
  using Number = NumberOf<Style>;
  using Part = typename Style::Part;
  using Reals = typename Style::Reals;
  using Integer = typename Style::Integer;
  using Product = typename Reflections<Style>::Product;

  explicit Spectrum(Task &task)
      : task(task), n(task.getShorter()),
        bands{takeLines<Reals>(task, 1, n).data, takeLines<Reals>(task, 1, n).data, n} {}

  /// Scales the `n` lines to the working norm. A matrix that is not finite becomes zeros.
  void normalize(Lines<Number> a, Index length) {
    // The `info` of such a matrix, as jaxlib and `gesdd` have it.
    constexpr int kNotFinite = -4;
    using Parts = Real<typename Style::Unit>;
    constexpr auto kMost = Limits<Part>::max();
    Parts parts{};
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < length; i += Style::kStep) {
        auto x = Style::at(a[j], i);
        auto isNumber = real(x) == real(x) && imag(x) == imag(x);
        parts = max(isNumber ? getLargerPart(x) : Parts(Limits<Part>::infinity()), parts);
      }
    }
    Part largest = Style::largest(parts);
    auto isFinite = largest <= kMost;
    if (kIsComplex<Number> && any(largest > kMost / 2)) {
      Part scale = 1 / getPowerOfTwo(largest);
      for (Index j = 0; j < n; ++j)
        for (Index i = 0; i < length; ++i)
          isFinite = isFinite && sqrt(getSquare(a[j][i] * scale)) / scale <= kMost;
    }
    info = isFinite ? Integer(0) : Integer(kNotFinite);
    unit = getPowerOfTwo(largest / Part(kWorkingNorm));
    Part scale = 1 / unit;
    for (Index j = 0; j < n; ++j)
      for (Index i = 0; i < length; i += Style::kStep)
        Style::at(a[j], i) = select(isFinite, Style::at(a[j], i) * scale, typename Style::Unit{});
  }

  /// Room for the vectors of the bands, if any are asked for.
  Lines<Part> takeRealVectors() {
    return task.has(kVectors) ? takeLines<Reals>(task, n, n) : Lines<Part>{};
  }

  /// The first `count` vectors of the matrix. Those past the bands' own complete a basis.
  Lines<Number> restore(Lines<Part> reals, const Product &q, Index count) {
    Lines<Number> vectors = takeLines<Style>(task, count, q.length);
    clear<Style>(vectors, n);
    for (Index j = 0; j < n; ++j)
      for (Index i = 0; i < n; ++i)
        vectors[j][i] = fromParts<Number>(reals[j][i]);
    setToIdentity<Style>(vectors, n, count);
    Reflections<Style>::multiply(task, q, Reflections<Style>::Form::Plain, vectors, count);
    return vectors;
  }

  /// Stores the values and `info`. A failure makes the values and the `matrices` of vectors NaN.
  void finish(Index matrices) {
    for (Index k = 0; k < n; ++k)
      bands.diagonal[k] *= unit;
    Reals::store({bands.diagonal, 0}, task, kValues, 1, n);
    for (Index member = 0; member < task.count; ++member) {
      if (!(*task.get<int32_t>(kInfo, member) = getLane(info, member)))
        continue;
      task.spoil(kValues, member);
      for (Index i = 0; task.has(kVectors) && i < matrices; ++i)
        task.spoil(kFirstVectors + i, member);
    }
  }

  Task &task;
  Index n;
  typename Iterations<Reals>::Bands bands;
  Part unit;
  Integer info;
};
} // namespace

/// Makes the rows of one triangle into the columns of the whole Hermitian matrix.
template <typename Number>
static void mirror(Lines<Number> a, Index n, bool isLower) {
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < j; ++i) {
      Number above = isLower ? conj(a[j][i]) : a[i][j];
      a[j][i] = above;
      a[i][j] = conj(above);
    }
    a[j][j] = fromParts<Number>(real(a[j][j]));
  }
}

template <typename Style, typename Number = NumberOf<Style>>
static void decomposeHermitian(Task &task) {
  using Part = typename Style::Part;
  Index n = task.rows;
  Spectrum<Style> spectrum(task);
  Lines<Number> a = takeLines<Style>(task, n, n), spare = takeLines<Style>(task, 3, n);
  Number *taus = spare[0], *v = spare[1], *w = spare[2];
  Style::load(a, task, kInput, n, n);
  mirror(a, n, task.has(kLower));
  spectrum.normalize(a, n);

  for (Index k = 0, next = 1; next < n; ++k, ++next) {
    Reflections<Style>::find(a[k], next, n, taus[k]);
    spectrum.bands.beside[k] = real(a[k][next]);
    Index first = getUnitStart<Style>(next);
    Style::at(v, first) = Style::lead(Style::at(a[k], first), next - first);
    for (Index i = first + Style::kStep; i < n; i += Style::kStep)
      Style::at(v, i) = Style::at(a[k], i);
    // H^H A H is A - v w^H - w v^H, where w = tau A v - |tau|^2 (v^H A v) v / 2.
    Reflections<Style>::combine(w, a.from(next), v + next, n - next, first, n);
    typename Style::Sum sum{};
    for (Index i = first; i < n; i += Style::kStep)
      sum = Style::addDot(sum, Style::at(v, i), Style::at(w, i));
    Part weight = -getSquare(taus[k]) * real(Style::total(sum)) / 2;
    for (Index i = first; i < n; i += Style::kStep)
      Style::at(w, i) = Style::addScaled(Style::at(v, i) * weight, taus[k], Style::at(w, i));
    for (Index j = next; j < n; ++j) {
      Number *line = a[j], ofV = -conj(w[j]), ofW = -conj(v[j]);
      for (Index i = first; i < n; i += Style::kStep)
        Style::at(line, i) =
            Style::at(line, i) +
            Style::addScaled(Style::scale(ofV, Style::at(v, i)), ofW, Style::at(w, i));
    }
  }
  for (Index k = 0; k < n; ++k)
    spectrum.bands.diagonal[k] = real(a[k][k]);

  Lines<Part> reals = spectrum.takeRealVectors();
  Iterations<typename Style::Reals>::findEigenvalues(spectrum.bands, reals, spectrum.info);
  if (task.has(kVectors))
    Style::store(spectrum.restore(reals, {a, taus, n - 1, n, 1}, n), task, kFirstVectors, n, n,
                 /*transposed=*/true);
  spectrum.finish(1);
}

/// A wide matrix is decomposed as its transpose.
template <typename Style, typename Number = NumberOf<Style>>
static void decomposeSingular(Task &task) {
  Index m = task.getLonger(), n = task.getShorter();
  bool isTall = task.rows >= task.columns;
  Spectrum<Style> spectrum(task);
  Lines<Number> a = takeLines<Style>(task, n + 1, m), rows = takeLines<Style>(task, n + 2, n);
  Number *sum = a[n], *leftTaus = rows[n], *rightTaus = rows[n + 1];
  Style::load(a, task, kInput, task.rows, task.columns, isTall);
  spectrum.normalize(a, m);
  clear<Style>(rows, n);

  for (Index k = 0, next = 1; k < n; ++k, ++next) {
    Reflections<Style>::find(a[k], k, m, leftTaus[k]);
    spectrum.bands.diagonal[k] = real(a[k][k]);
    if (next == n)
      break;
    Reflections<Style>::apply(a[k], k, m, conj(leftTaus[k]), a.from(next), n - next);
    Number *v = rows[k];
    for (Index j = next; j < n; ++j)
      v[j] = conj(a[j][k]);
    Reflections<Style>::find(v, next, n, rightTaus[k]);
    spectrum.bands.beside[k] = real(v[next]);
    if (!any(!isZero(rightTaus[k])))
      continue;
    v[next] = fromParts<Number>(typename Style::Part(1));
    Index first = getUnitStart<Style>(next);
    Reflections<Style>::combine(sum, a.from(next), v + next, n - next, first, m);
    for (Index j = next; j < n; ++j) {
      Number *line = a[j], factor = -rightTaus[k] * conj(v[j]);
      for (Index i = first; i < m; i += Style::kStep)
        Style::at(line, i) = Style::addScaled(Style::at(line, i), factor, Style::at(sum, i));
    }
  }

  auto left = spectrum.takeRealVectors(), right = spectrum.takeRealVectors();
  Iterations<typename Style::Reals>::findSingularValues(spectrum.bands, left, right, spectrum.info);
  if (task.has(kVectors)) {
    Index count = task.countLongVectors();
    Lines<Number> longer = spectrum.restore(left, {a, leftTaus, n, m}, count);
    Lines<Number> shorter = spectrum.restore(right, {rows, rightTaus, n - 1, n, 1}, n);
    conjugate<Style>(shorter, n, n);
    Style::store(isTall ? longer : shorter, task, kFirstVectors, task.rows, isTall ? count : n,
                 /*transposed=*/true);
    Style::store(isTall ? shorter : longer, task, kSecondVectors, isTall ? n : count, task.columns);
  }
  spectrum.finish(2);
}

TENON_DENSE_HANDLERS(Eigh, decomposeHermitian, decomposeHermitian)
TENON_DENSE_HANDLERS(Svd, decomposeSingular, decomposeSingular)
