// Eigenvalues, eigenvectors and Schur forms.

#include "Batch.h"

using namespace tenon::lapack;

/// Looks only at what describes a Hermitian matrix: one triangle, with a real diagonal.
template <typename T>
static bool isTriangleFinite(const T *a, int64_t n, char uplo) {
  for (int64_t j = 0; j < n; ++j, a += n) {
    std::span<const T> column = uplo == 'L' ? std::span(a + j + 1, a + n) : std::span(a, a + j);
    if (!isFinite(__real__ a[j]) || !std::ranges::all_of(column, [](T x) { return isFinite(x); }))
      return false;
  }
  return true;
}

template <typename T>
static void syevd(Batch &batch) {
  constexpr auto routine = pick<T>(ssyevd_, dsyevd_, cheevd_, zheevd_);
  char mode = batch.options.mode, uplo = batch.options.uplo;
  Int n = batch.rows, lda = getLeadingDimension(n);
  Int integerCount = mode == 'V' ? 3 + 5 * n : 1;
  Int realCount = mode == 'V' ? 1 + 5 * n + 2 * n * n : 1 + n;
  Int *integers = batch.allocate<Int>(integerCount);
  Real<T> *reals = kIsComplex<T> ? batch.allocate<Real<T>>(realCount) : nullptr;
  batch.run<T>([&](int64_t i) { return isTriangleFinite(batch.operand<T>(0, i), n, uplo); },
               [&](int64_t i, T *work, Int size, Int &info) {
                 T *a = batch.result<T>(0, i);
                 Real<T> *w = batch.result<Real<T>>(1, i);
                 if constexpr (kIsComplex<T>)
                   routine(&mode, &uplo, &n, a, &lda, w, work, &size, reals, &realCount, integers,
                           &integerCount, &info, kLetter, kLetter);
                 else
                   routine(&mode, &uplo, &n, a, &lda, w, work, &size, integers, &integerCount,
                           &info, kLetter, kLetter);
               });
}
TENON_LAPACK_HANDLERS(Routine::Syevd, syevd)

/// For a conjugate pair of eigenvalues of a real matrix, LAPACK gives the real and the imaginary
/// part of the first one's eigenvector as two columns.
template <typename T>
static void unpackVectors(int64_t n, const T *imaginaryValues, const T *packed,
                          Complex<T> *vectors) {
  for (int64_t j = 0; j < n;) {
    bool isPair = imaginaryValues[j] != 0 && j + 1 < n;
    for (int64_t i = j * n; i < (j + 1) * n; ++i) {
      vectors[i] = __builtin_complex(packed[i], isPair ? packed[i + n] : T(0));
      if (isPair)
        vectors[i + n] = __builtin_complex(packed[i], -packed[i + n]);
    }
    j += isPair ? 2 : 1;
  }
}

/// Unlike the others, this target has no result that LAPACK could overwrite the matrix in.
template <typename T>
static void geev(Batch &batch) {
  constexpr auto routine = pick<T>(sgeev_, dgeev_, cgeev_, zgeev_);
  char left = batch.options.computeLeft, right = batch.options.computeRight;
  Int n = batch.rows, lda = getLeadingDimension(n);
  T *a = batch.allocate<T>(n * n);
  auto load = [&](int64_t i) {
    std::copy_n(batch.operand<T>(0, i), n * n, a);
    return batch.ifFinite<T>()(i);
  };
  if constexpr (kIsComplex<T>) {
    Real<T> *reals = batch.allocate<Real<T>>(2 * n);
    batch.run<T>(load, [&](int64_t i, T *work, Int size, Int &info) {
      routine(&left, &right, &n, a, &lda, batch.result<T>(0, i), batch.result<T>(1, i), &lda,
              batch.result<T>(2, i), &lda, work, &size, reals, &info, kLetter, kLetter);
    });
  } else {
    T *packedLeft = batch.allocate<T>(left == 'V' ? n * n : 0);
    T *packedRight = batch.allocate<T>(right == 'V' ? n * n : 0);
    batch.run<T>(load, [&](int64_t i, T *work, Int size, Int &info) {
      T *imaginary = batch.result<T>(1, i);
      routine(&left, &right, &n, a, &lda, batch.result<T>(0, i), imaginary, packedLeft, &lda,
              packedRight, &lda, work, &size, &info, kLetter, kLetter);
      if (size == Batch::kQuery || info != 0)
        return;
      if (left == 'V')
        unpackVectors(n, imaginary, packedLeft, batch.result<Complex<T>>(2, i));
      if (right == 'V')
        unpackVectors(n, imaginary, packedRight, batch.result<Complex<T>>(3, i));
    });
  }
}
TENON_LAPACK_HANDLERS(Routine::Geev, geev)

template <typename T>
static void gees(Batch &batch) {
  constexpr auto routine = pick<T>(sgees_, dgees_, cgees_, zgees_);
  char mode = batch.options.mode, sort = batch.options.sort;
  Int n = batch.rows, lda = getLeadingDimension(n), selected = 0;
  Real<T> *reals = kIsComplex<T> ? batch.allocate<Real<T>>(n) : nullptr;
  // Without sorting, no eigenvalue counts as selected.
  std::fill_n(batch.result<Int>(batch.results.size() - 2, 0), batch.count, 0);
  batch.run<T>(batch.ifFinite<T>(), [&](int64_t i, T *work, Int size, Int &info) {
    T *t = batch.result<T>(0, i), *z = batch.result<T>(1, i), *w = batch.result<T>(2, i);
    if constexpr (kIsComplex<T>)
      routine(&mode, &sort, nullptr, &n, t, &lda, &selected, w, z, &lda, work, &size, reals,
              nullptr, &info, kLetter, kLetter);
    else
      routine(&mode, &sort, nullptr, &n, t, &lda, &selected, w, batch.result<T>(3, i), z, &lda,
              work, &size, nullptr, &info, kLetter, kLetter);
  });
}
TENON_LAPACK_HANDLERS(Routine::Gees, gees)
