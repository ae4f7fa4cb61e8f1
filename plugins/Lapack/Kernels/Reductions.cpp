// Householder reductions to Hessenberg, tridiagonal and triangular form.

#include "Batch.h"

using namespace tenon::lapack;

// The first two take the same steps whatever the values, so a NaN just spreads.

template <typename T>
static void gehrd(Batch &batch) {
  constexpr auto routine = pick<T>(sgehrd_, dgehrd_, cgehrd_, zgehrd_);
  Int n = batch.rows, lda = getLeadingDimension(n);
  batch.run<T>(Batch::always, [&](int64_t i, T *work, Int size, Int &info) {
    routine(&n, &batch.options.low, &batch.options.high, batch.result<T>(0, i), &lda,
            batch.result<T>(1, i), work, &size, &info);
  });
}
TENON_LAPACK_HANDLERS(Routine::Gehrd, gehrd)

template <typename T>
static void sytrd(Batch &batch) {
  constexpr auto routine = pick<T>(ssytrd_, dsytrd_, chetrd_, zhetrd_);
  char uplo = batch.options.uplo;
  Int n = batch.rows, lda = getLeadingDimension(n);
  batch.run<T>(Batch::always, [&](int64_t i, T *work, Int size, Int &info) {
    routine(&uplo, &n, batch.result<T>(0, i), &lda, batch.result<Real<T>>(1, i),
            batch.result<Real<T>>(2, i), batch.result<T>(3, i), work, &size, &info, kLetter);
  });
}
TENON_LAPACK_HANDLERS(Routine::Sytrd, sytrd)

template <typename T>
static void geqp3(Batch &batch) {
  constexpr auto routine = pick<T>(sgeqp3_, dgeqp3_, cgeqp3_, zgeqp3_);
  Int m = batch.rows, n = batch.columns, lda = getLeadingDimension(m);
  Real<T> *reals = kIsComplex<T> ? batch.allocate<Real<T>>(2 * n) : nullptr;
  // Without an order among the columns' norms there are no pivots, but callers index with them.
  auto accept = [&](int64_t i) {
    if (batch.ifFinite<T>()(i))
      return true;
    std::generate_n(batch.result<Int>(1, i), n, [column = 0]() mutable { return ++column; });
    return false;
  };
  batch.run<T>(accept, [&](int64_t i, T *work, Int size, Int &info) {
    T *a = batch.result<T>(0, i), *tau = batch.result<T>(2, i);
    if constexpr (kIsComplex<T>)
      routine(&m, &n, a, &lda, batch.result<Int>(1, i), tau, work, &size, reals, &info);
    else
      routine(&m, &n, a, &lda, batch.result<Int>(1, i), tau, work, &size, &info);
  });
}
TENON_LAPACK_HANDLERS(Routine::Geqp3, geqp3)
