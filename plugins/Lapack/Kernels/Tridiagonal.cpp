// Tridiagonal systems, by Gaussian elimination with partial pivoting. It is short, and a library
// gains nothing on it, so programs that solve them do not need LAPACK.

#include "Batch.h"

using namespace tenon::lapack;

namespace {
/// Row `i` of the matrix is `lower[i], diagonal[i], upper[i]`, and `b` is column-major.
template <typename T>
struct System {
  int64_t n, columns;
  T *lower, *diagonal, *upper, *b;

  /// Makes the matrix upper triangular. Exchanging rows gives it a second superdiagonal, whose
  /// element in row `i` takes the place of `lower[i + 1]`.
  void eliminate() {
    for (int64_t i = 0; i + 1 < n; ++i) {
      T pivotRow[] = {diagonal[i], upper[i], T(0)};
      T otherRow[] = {lower[i + 1], diagonal[i + 1], i + 2 < n ? upper[i + 1] : T(0)};
      bool exchange = getMagnitude(otherRow[0]) > getMagnitude(pivotRow[0]);
      if (exchange)
        std::swap(pivotRow, otherRow);
      T factor = otherRow[0] == T(0) ? T(0) : otherRow[0] / pivotRow[0];
      diagonal[i] = pivotRow[0];
      upper[i] = pivotRow[1];
      diagonal[i + 1] = otherRow[1] - factor * pivotRow[1];
      if (i + 2 < n) {
        lower[i + 1] = pivotRow[2];
        upper[i + 1] = otherRow[2] - factor * pivotRow[2];
      }
      for (int64_t j = 0; j < columns; ++j) {
        T *x = b + j * n + i;
        if (exchange)
          std::swap(x[0], x[1]);
        x[1] -= factor * x[0];
      }
    }
  }

  void substitute(auto divide) {
    for (int64_t j = 0; j < columns && n > 0; ++j) {
      T *x = b + j * n;
      for (int64_t i = n - 1; i >= 0; --i) {
        T rest = x[i];
        if (i + 1 < n)
          rest -= upper[i] * x[i + 1];
        if (i + 2 < n)
          rest -= lower[i + 1] * x[i + 2];
        x[i] = divide(rest, diagonal[i]);
      }
    }
  }

  /// The largest magnitude in the triangular factor.
  Real<T> getScale() const {
    Real<T> scale = 0;
    for (int64_t i = 0; i < n; ++i)
      scale = std::max({scale, getMagnitude(diagonal[i]), i + 1 < n ? getMagnitude(upper[i]) : 0,
                        i + 2 < n ? getMagnitude(lower[i + 1]) : 0});
    return scale;
  }
};
} // namespace

template <typename T>
static void gtsv(Batch &batch) {
  int64_t n = batch.rows;
  for (int64_t i = 0; i < batch.count; ++i) {
    auto result = [&](size_t position) { return batch.result<T>(position, i); };
    System<T> system{n, batch.columns, result(0), result(1), result(2), result(3)};
    system.eliminate();
    int64_t zero = std::find(system.diagonal, system.diagonal + n, T(0)) - system.diagonal;
    if (zero == n)
      system.substitute([](T x, T pivot) { return x / pivot; });
    batch.finish(i, zero == n ? 0 : std::min<int64_t>(zero + 1, INT32_MAX));
  }
}
TENON_LAPACK_HANDLERS(Routine::Gtsv, gtsv)

/// Moves the pivot away from zero, in doubling steps, until the quotient cannot overflow.
template <typename T>
static T dividePerturbed(T x, T pivot, Real<T> step) {
  constexpr Real<T> kTiny = std::numeric_limits<Real<T>>::min();
  step = __builtin_elementwise_copysign(std::max(step, kTiny), __real__ pivot);
  for (; getMagnitude(pivot) < 1; step *= 2) {
    if (pivot != T(0) && getMagnitude(x) <= getMagnitude(pivot) / kTiny)
      break;
    pivot += step;
  }
  return x / pivot;
}

/// For inverse iteration, which wants a large finite solution of a singular system.
template <typename T>
static void perturbedGtsv(Batch &batch) {
  int64_t n = batch.rows;
  T *bands = batch.allocate<T>(3 * n);
  for (int64_t i = 0; bands && i < batch.count; ++i) {
    System<T> system{n, batch.columns, bands, bands + n, bands + 2 * n, batch.result<T>(0, i)};
    for (size_t band = 0; band < 3; ++band)
      std::copy_n(batch.operand<T>(band, i), n, bands + band * n);
    std::copy_n(batch.operand<T>(3, i), n * batch.columns, system.b);
    system.eliminate();
    Real<T> step = system.getScale() * std::numeric_limits<Real<T>>::epsilon();
    system.substitute([&](T x, T pivot) { return dividePerturbed(x, pivot, step); });
  }
}
TENON_LAPACK_HANDLERS(Routine::PerturbedGtsv, perturbedGtsv)
