// One call of a LAPACK target, as both the compiler and the kernels see it. The compiler checks
// what it knows of the shapes, and the kernel checks again, with the same code, once it knows all.
#pragma once

#include "xla/ffi/api/c_api.h"

#include <cstdint>
#include <span>

namespace tenon::lapack {

/// Named as for real elements.
enum class Routine { Syevd, Geev, Gees, Gesdd, Gesvd, Gehrd, Sytrd, Geqp3, Gtsv, PerturbedGtsv };

/// Stands for an extent that is not known until run time.
constexpr int64_t kUnknown = -1;

/// An operand or a result: the batch dimensions, then a scalar, a vector or a column-major matrix.
struct Array {
  XLA_FFI_DataType type;
  std::span<const int64_t> shape;
  /// Null at compile time.
  void *data;
};

/// The attributes. Flags hold LAPACK's letters.
struct Options {
  int32_t mode, uplo, computeLeft, computeRight, sort, low, high;
};

struct Option {
  const char *name;
  int32_t Options::*field;
  /// The letters that a `ui8` flag may hold, or null for an `i32` number.
  const char *letters;
};

/// The attributes that `routine` requires, which are all that it takes.
std::span<const Option> getOptions(Routine routine);

struct Call {
  Routine routine;
  /// The element type of the matrix.
  XLA_FFI_DataType type;
  std::span<const Array> operands, results;
  Options options;

  bool isComplex() const { return type == XLA_FFI_DataType_C64 || type == XLA_FFI_DataType_C128; }
  /// Whether the operands are the three bands of a matrix and a right-hand side.
  bool isSolve() const { return routine == Routine::Gtsv || routine == Routine::PerturbedGtsv; }
  /// The operand that gives the batch dimensions and the extents.
  const Array &getMatrix() const { return isSolve() ? operands.back() : operands.front(); }
  /// False for a result that the flags turn off. Such a result may have any shape.
  bool computes(size_t result) const;
  /// Whether the result starts as a copy of the operand at the same position, or as that operand.
  bool updates(size_t result) const;
};

struct Message {
  char text[256];
};

/// Whether the arrays have the number, the element types and the shapes that the routine takes,
/// and are within LAPACK's reach. If not, `message` gets the reason.
bool checkArrays(const Call &call, Message &message);

} // namespace tenon::lapack
