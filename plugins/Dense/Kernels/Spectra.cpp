// Hermitian eigenproblems and singular value decompositions. Reflections reduce the matrix to two
// real bands, whose vectors are found, and the reflections take those back.
#include "BlockReflections.h"
#include "Divide.h"
#include "Reductions.h"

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
  static constexpr bool kInLanes = Style::kStep == 1;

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

  /// Finds the values of the bands, and their vectors if those are needed.
  void diagonalize() {
    bool isSymmetric = task.routine == Routine::Eigh, divides = !kInLanes && task.divides();
    auto takeIdentity = [&] {
      Lines<Part> vectors = takeLines<Reals>(task, n, n);
      setToIdentity<Reals>(vectors, 0, n);
      return vectors;
    };
    if (task.has(kVectors) || divides) {
      left = isSymmetric ? left : takeIdentity();
      right = takeIdentity();
    }
    if constexpr (!kInLanes)
      if (divides)
        divideAndConquer(task, bands, left, right);
    if (isSymmetric)
      Iterations<Reals>::findEigenvalues(bands, right, info);
    else
      Iterations<Reals>::findSingularValues(bands, left, right, info);
  }

  /// The first `count` vectors of a basis of `length` that starts with those of the bands.
  Lines<Number> extend(Lines<Part> reals, Index count, Index length) {
    Lines<Number> vectors = takeLines<Style>(task, count, length);
    clear<Style>(vectors, n);
    if constexpr (!kInLanes && !kIsComplex<Number>)
      copy(vectors.data, vectors.pitch, reals.data, reals.pitch, n, n, Ends::Padded);
    else
      for (Index j = 0; j < n; ++j)
        for (Index i = 0; i < n; ++i)
          vectors[j][i] = fromParts<Number>(reals[j][i]);
    setToIdentity<Style>(vectors, n, count);
    return vectors;
  }

  void multiply(const Product &q, Lines<Number> vectors, Index count) const {
    if constexpr (!kInLanes) {
      if (task.blocksReflections() && q.count > 0) {
        Stored<Number> vs{q.vs.data + q.offset, q.vs.pitch, true};
        Stored<Number> columns{vectors.data + q.offset, vectors.pitch, true};
        return BlockReflections<Number>::multiply(task, {vs, q.taus, q.count, q.length - q.offset},
                                                  Form::Plain, count, columns, columns);
      }
    }
    Reflections<Style>::multiply(task, q, Form::Plain, vectors, count);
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
  Bands<Part> bands;
  Lines<Part> left{}, right{};
  Part unit;
  Integer info;
};
} // namespace

/// The lines become columns from the unit that holds the diagonal on, and zeros before that.
template <typename Style, typename Number = NumberOf<Style>>
static void loadTriangle(Lines<Number> a, const Task &task) {
  Index n = task.rows;
  Style::load(a, task, kInput, n, n, /*transposed=*/task.has(kLower));
  conjugate<Style>(a, task.has(kLower) ? 0 : n, n);
  for (Index j = 0; j < n; ++j) {
    Index corner = getUnitStart<Style>(j);
    for (Index i = 0; i < corner; i += Style::kStep)
      Style::at(a[j], i) = typename Style::Unit{};
    for (Index i = corner; i < j; ++i)
      a[j][i] = conj(a[i][j]);
    a[j][j] = fromParts<Number>(real(a[j][j]));
  }
}

template <typename Style, typename Number = NumberOf<Style>>
static void decomposeHermitian(Task &task) {
  Index n = task.rows;
  Spectrum<Style> spectrum(task);
  Lines<Number> a = takeLines<Style>(task, n, n);
  Number *taus = takeLines<Style>(task, 1, n).data;
  loadTriangle<Style>(a, task);
  spectrum.normalize(a, n);
  Reductions<Style>::tridiagonalize(task, a, spectrum.bands, taus);
  if (task.isCancelled())
    return;
  spectrum.diagonalize();
  if (task.has(kVectors)) {
    Lines<Number> vectors = spectrum.extend(spectrum.right, n, n);
    spectrum.multiply({a, taus, n - 1, n, 1}, vectors, n);
    Style::store(vectors, task, kFirstVectors, n, n, /*transposed=*/true);
  }
  spectrum.finish(1);
}

/// A wide matrix is decomposed as its transpose.
template <typename Style, typename Number = NumberOf<Style>>
static void decomposeSingular(Task &task) {
  Index length = task.getLonger(), m = length, n = task.getShorter();
  bool isTall = task.rows >= task.columns;
  Spectrum<Style> spectrum(task);
  Lines<Number> whole = takeLines<Style>(task, n, m), a = whole;
  Lines<Number> rows = takeLines<Style>(task, n + 3, n);
  Number *leftTaus = rows[n], *rightTaus = rows[n + 1], *firstTaus = rows[n + 2];
  Style::load(whole, task, kInput, task.rows, task.columns, isTall);
  spectrum.normalize(whole, m);
  clear<Style>(rows, n);
  if constexpr (!Spectrum<Style>::kInLanes) {
    if (task.startsWithQR()) {
      Stored<Number> columns{whole.data, whole.pitch, true};
      BlockReflections<Number>::factor(task, m, n, columns, columns, firstTaus);
      if (task.isCancelled())
        return;
      m = n;
      a = takeLines<Style>(task, n, n);
      clear<Style>(a, n);
      for (Index j = 0; j < n; ++j)
        copy(a[j], 0, whole[j], 0, 1, j + 1, Ends::Padded);
    }
  }

  Reductions<Style>::bidiagonalize(task, a, m, rows, spectrum.bands, leftTaus, rightTaus);
  if (task.isCancelled())
    return;
  spectrum.diagonalize();
  if (task.has(kVectors)) {
    Index count = task.countLongVectors();
    Lines<Number> longer = spectrum.extend(spectrum.left, count, length);
    Lines<Number> shorter = spectrum.extend(spectrum.right, n, n);
    spectrum.multiply({a, leftTaus, n, m}, longer, lesser(count, m));
    if (m < length)
      spectrum.multiply({whole, firstTaus, n, length}, longer, count);
    spectrum.multiply({rows, rightTaus, n - 1, n, 1}, shorter, n);
    conjugate<Style>(shorter, n, n);
    Style::store(isTall ? longer : shorter, task, kFirstVectors, task.rows, isTall ? count : n,
                 /*transposed=*/true);
    Style::store(isTall ? shorter : longer, task, kSecondVectors, isTall ? n : count, task.columns);
  }
  spectrum.finish(2);
}

TENON_DENSE_HANDLERS(Eigh, decomposeHermitian, decomposeHermitian)
TENON_DENSE_HANDLERS(Svd, decomposeSingular, decomposeSingular)
