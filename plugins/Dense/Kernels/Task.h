// Reading a call frame, and sharing its batch out among threads.
#pragma once

#include "Numbers.h"

#include "runtime/program.h"
#include "xla/ffi/api/c_api.h"

namespace tenon::dense {

/// Less work than this, in cycles, does not repay a second thread.
constexpr double kLeastCyclesToShare = 20000;

/// About the cycles that so many multiply-adds of `T` take in a matrix product.
template <typename T>
double countCycles(Index rows, Index columns, Index depth) {
  return double(rows) * columns * depth * sizeof(T) * (1 + kIsComplex<T>) / (1.5 * kVectorBytes);
}

/// One matrix of a batch, or as many neighbours as a vector has lanes.
class Task : public Problem {
public:
  /// The operands and then the results. A member is one matrix's part of a buffer.
  struct Buffer {
    char *data;
    Index memberBytes;
  };

  Task(const Problem &problem, const Buffer *buffers, const tenon_frame *frame, Index threads)
      : Problem(problem), threads(threads), buffers(buffers), frame(frame) {}

  void start(Index firstMember, Index members, char *memory, Index bytes) {
    first = firstMember;
    count = members;
    scratch = memory;
    scratchEnd = memory + bytes;
  }

  template <typename T>
  T *get(Index buffer, Index member = 0) const {
    return reinterpret_cast<T *>(buffers[buffer].data +
                                 (first + member) * buffers[buffer].memberBytes);
  }

  /// Scratch memory, which `Problem::getScratchBytes` has allowed for.
  template <typename X>
  X *take(Index elements) {
    char *memory = scratch;
    scratch += roundUp(elements * Index(sizeof(X)), kVectorBytes);
    if (scratch > scratchEnd)
      __builtin_trap();
    return reinterpret_cast<X *>(memory);
  }

  /// Fills a member with NaNs.
  void spoil(Index buffer, Index member) const;

  bool isCancelled() const { return __atomic_load_n(frame->cancel, __ATOMIC_RELAXED); }

  /// Runs `body(i)` for each `i` below `end`, on several threads if all of them together take
  /// enough `cycles`.
  template <typename Body>
  void forEach(Index end, double cycles, Body body) const {
    share(end, cycles, &body, [](void *own, Index i, int32_t) { (*static_cast<Body *>(own))(i); });
  }

  /// The matrices, and the threads that `forEach` may use. No result may depend on the latter.
  Index count = 0, threads;

private:
  void share(Index end, double cycles, void *closure, tenon_task body) const;

  const Buffer *buffers;
  const tenon_frame *frame;
  Index first = 0;
  char *scratch = nullptr, *scratchEnd = nullptr;
};

/// The call's one attribute is its `Problem`, and its last result is scratch memory.
XLA_FFI_Error *handle(XLA_FFI_CallFrame *call, void (*single)(Task &), void (*inLanes)(Task &));

} // namespace tenon::dense

#define TENON_DENSE_HANDLER(letter, T, name, single, inLanes)                                      \
  extern "C" XLA_FFI_Error *tenon_dense_##letter##name(XLA_FFI_CallFrame *call) {                  \
    return handle(call, single<Along<T>>, inLanes<Across<T>>);                                     \
  }

/// Defines the handlers `tenon_dense_{s,d,c,z}<name>` from two templates on a style.
#define TENON_DENSE_HANDLERS(name, single, inLanes)                                                \
  TENON_DENSE_HANDLER(s, float, name, single, inLanes)                                             \
  TENON_DENSE_HANDLER(d, double, name, single, inLanes)                                            \
  TENON_DENSE_HANDLER(c, Complex<float>, name, single, inLanes)                                    \
  TENON_DENSE_HANDLER(z, Complex<double>, name, single, inLanes)
