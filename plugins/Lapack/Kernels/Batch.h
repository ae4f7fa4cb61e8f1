// What all the kernels share: reading a call frame, and running a routine on each matrix.
#pragma once

#include "../Call.h"
#include "Elements.h"

#include "runtime/native/process.h"

#include <algorithm>

namespace tenon::lapack {

/// More operands or results than any routine has.
constexpr size_t kMaxArrays = 8;

/// A checked call, and the memory that is allocated for it.
class Batch : public Call {
public:
  Batch(const Call &call, int32_t threads);
  Batch(const Batch &) = delete;
  ~Batch();

  /// The number of matrices, and the extents of each.
  int64_t count, rows, columns;

  /// Narrows the batch to one of so many runs of its matrices.
  void keepShare(int64_t share, int64_t shares);
  /// Roughly proportional to the time for one matrix.
  double getWork() const {
    return double(rows) * columns * (isSolve() ? 1 : std::min(rows, columns));
  }

  /// The part of an array that belongs to the matrix `index`.
  template <typename T>
  const T *operand(size_t position, int64_t index) const {
    return static_cast<const T *>(operands[position].data) +
           (first + index) * getStride(operands[position]);
  }
  template <typename T>
  T *result(size_t position, int64_t index) const {
    if (padded[position])
      return static_cast<T *>(padded[position]);
    int64_t offset = computes(position) ? (first + index) * getStride(results[position]) : 0;
    return static_cast<T *>(results[position].data) + offset;
  }

  /// Memory that lasts as long as the batch. If there is none, `isOutOfMemory` says so.
  template <typename T>
  T *allocate(int64_t elements) {
    return static_cast<T *>(allocateBytes(sizeof(T) * std::max<int64_t>(elements, 1)));
  }
  bool isOutOfMemory() const { return hasFailedToAllocate; }

  /// Sets the `info` of a matrix, if the routine has one. A failure makes its results NaN.
  void finish(int64_t index, Int info);

  /// The size that asks a routine how much workspace it would like.
  static constexpr Int kQuery = -1;

  /// Runs `solve(index, work, size, info)`, a call of LAPACK, on each matrix that `accept(index)`
  /// approves, with the workspace that LAPACK asks for.
  template <typename T>
  void run(auto accept, auto solve) {
    if (isOutOfMemory())
      return;
    ThreadLimit limit(*this);
    T optimal{};
    Int info = 0;
    solve(0, &optimal, kQuery, info);
    // The size comes as a floating-point number, which may have been rounded down.
    double bound = __real__ optimal * (1.0 + std::numeric_limits<Real<T>>::epsilon());
    Int size = std::clamp<double>(bound, 1, std::numeric_limits<Int>::max());
    T *work = allocate<T>(size);
    for (int64_t index = 0; work && index < count; ++index) {
      info = kNotFinite;
      if (accept(index) && (index + 1 < count || !hasLastMatrix || padResults(index)))
        solve(index, work, size, info);
      restoreResults(index);
      finish(index, info);
    }
  }

  /// For `run`: refuses a matrix with a NaN or an infinity. On those, LAPACK's iterations may not
  /// end, or may reach `xerbla`, which stops the process in some builds.
  template <typename T>
  auto ifFinite() const {
    return [this](int64_t index) {
      const T *a = operand<T>(0, index);
      return std::all_of(a, a + rows * columns, [](T x) { return isFinite(x); });
    };
  }
  /// For `run`: accepts any matrix.
  static bool always(int64_t) { return true; }

private:
  /// While it lives, LAPACK uses no more threads than the call has and the matrices can employ.
  class ThreadLimit {
  public:
    explicit ThreadLimit(const Batch &batch);
    ThreadLimit(const ThreadLimit &) = delete;
    ~ThreadLimit();

  private:
    const tenon_process *process = tenon_get_process();
    tenon_lapack_run run{};
  };

  /// The `info` of a refused matrix, as jaxlib and `gesdd` have it.
  static constexpr Int kNotFinite = -4;

  int64_t getStride(const Array &array) const;
  std::span<char> getBytes(const Array &array, int64_t index) const;

  /// OpenBLAS's complex `gemv` reads one stride past the end of a vector. When that is a row of a
  /// matrix, it reads up to a column past the matrix. So allocations have that much to spare, and
  /// the last matrix of a batch, which no other follows, is computed in one of them.
  void *allocateBytes(size_t bytes);
  bool padResults(int64_t index);
  void restoreResults(int64_t index);

  int32_t threads;
  size_t batchRank;
  int64_t first = 0;
  bool hasLastMatrix = true;
  void *padded[kMaxArrays] = {};
  void *blocks[8];
  size_t blockCount = 0;
  bool hasFailedToAllocate = false;
};

/// LAPACK wants a leading dimension of at least 1, even for an empty matrix.
inline Int getLeadingDimension(Int rows) { return std::max<Int>(rows, 1); }

/// Checks the call in `frame`, copies the operands that the routine updates, clears the results
/// that it does not compute, and runs `kernel` unless there are no matrices.
XLA_FFI_Error *handle(XLA_FFI_CallFrame *frame, Routine routine, XLA_FFI_DataType type,
                      void (*kernel)(Batch &));

} // namespace tenon::lapack

#define TENON_LAPACK_HANDLER(letter, T, routine, kernel)                                           \
  extern "C" XLA_FFI_Error *tenon_lapack_##letter##kernel(XLA_FFI_CallFrame *frame) {              \
    return handle(frame, routine, kType<T>, kernel<T>);                                            \
  }

/// Defines the handlers `tenon_lapack_{s,d,c,z}<kernel>` from the function template `kernel`.
#define TENON_LAPACK_HANDLERS(routine, kernel)                                                     \
  TENON_LAPACK_HANDLER(s, float, routine, kernel)                                                  \
  TENON_LAPACK_HANDLER(d, double, routine, kernel)                                                 \
  TENON_LAPACK_HANDLER(c, Complex64, routine, kernel)                                              \
  TENON_LAPACK_HANDLER(z, Complex128, routine, kernel)
