// The singular value decomposition, by divide and conquer and by QR iteration.

#include "Batch.h"

using namespace tenon::lapack;

namespace {
/// The arguments that the two routines share.
template <typename T>
struct Svd {
  explicit Svd(Batch &batch)
      : batch(batch), mode(batch.options.mode), m(batch.rows), n(batch.columns), k(std::min(m, n)),
        lda(getLeadingDimension(m)), ldvt(getLeadingDimension(mode == 'A' ? n : k)) {}

  T *a(int64_t i) const { return batch.result<T>(0, i); }
  Real<T> *s(int64_t i) const { return batch.result<Real<T>>(1, i); }
  T *u(int64_t i) const { return batch.result<T>(2, i); }
  T *vt(int64_t i) const { return batch.result<T>(3, i); }

  void run(auto solve) {
    if (k > 0)
      return batch.run<T>(batch.ifFinite<T>(), solve);
    // The full factors of an empty matrix must be unitary too, and LAPACK does not write them.
    for (int64_t i = 0; i < batch.count; ++i) {
      if (mode == 'A') {
        setToIdentity(u(i), m);
        setToIdentity(vt(i), n);
      }
      batch.finish(i, 0);
    }
  }

  static void setToIdentity(T *matrix, int64_t order) {
    for (int64_t j = 0; j < order; ++j)
      for (int64_t i = 0; i < order; ++i)
        *matrix++ = Real<T>(i == j);
  }

  Batch &batch;
  char mode;
  Int m, n, k, lda, ldvt;
};
} // namespace

template <typename T>
static void gesdd(Batch &batch) {
  constexpr auto routine = pick<T>(sgesdd_, dgesdd_, cgesdd_, zgesdd_);
  Svd<T> p(batch);
  int64_t k = p.k, longer = std::max(p.m, p.n);
  int64_t realCount = p.mode == 'N' ? 7 * k : k * std::max(5 * k + 7, 2 * longer + 2 * k + 1);
  Real<T> *reals = kIsComplex<T> ? batch.allocate<Real<T>>(realCount) : nullptr;
  Int *integers = batch.allocate<Int>(8 * k);
  p.run([&](int64_t i, T *work, Int size, Int &info) {
    if constexpr (kIsComplex<T>)
      routine(&p.mode, &p.m, &p.n, p.a(i), &p.lda, p.s(i), p.u(i), &p.lda, p.vt(i), &p.ldvt, work,
              &size, reals, integers, &info, kLetter);
    else
      routine(&p.mode, &p.m, &p.n, p.a(i), &p.lda, p.s(i), p.u(i), &p.lda, p.vt(i), &p.ldvt, work,
              &size, integers, &info, kLetter);
  });
}
TENON_LAPACK_HANDLERS(Routine::Gesdd, gesdd)

template <typename T>
static void gesvd(Batch &batch) {
  constexpr auto routine = pick<T>(sgesvd_, dgesvd_, cgesvd_, zgesvd_);
  Svd<T> p(batch);
  Real<T> *reals = kIsComplex<T> ? batch.allocate<Real<T>>(5 * p.k) : nullptr;
  p.run([&](int64_t i, T *work, Int size, Int &info) {
    if constexpr (kIsComplex<T>)
      routine(&p.mode, &p.mode, &p.m, &p.n, p.a(i), &p.lda, p.s(i), p.u(i), &p.lda, p.vt(i),
              &p.ldvt, work, &size, reals, &info, kLetter, kLetter);
    else
      routine(&p.mode, &p.mode, &p.m, &p.n, p.a(i), &p.lda, p.s(i), p.u(i), &p.lda, p.vt(i),
              &p.ldvt, work, &size, &info, kLetter, kLetter);
  });
}
TENON_LAPACK_HANDLERS(Routine::Gesvd, gesvd)
