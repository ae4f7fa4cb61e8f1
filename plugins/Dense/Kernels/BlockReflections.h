// Householder's QR of one matrix with many columns, and products with its Q. They work on strips,
// which take as many reflections at a time as a vector has elements.
#pragma once

#include "Reflections.h"

namespace tenon::dense {

/// A matrix in memory, by rows, or by columns if `isTransposed`.
template <typename T>
struct Stored {
  T *data;
  Index pitch;
  bool isTransposed = false;
};

/// The task is a copy, so the scratch memory is free again afterwards. A result may take the place
/// of what is given.
template <typename T>
struct BlockReflections {
  static void factor(Task task, Index rows, Index columns, Stored<T> given, Stored<T> result,
                     T *taus);

  struct Product {
    Stored<T> vs;
    const T *taus;
    Index count, length;
  };

  /// With `isConjugated`, `given` and `result` hold the conjugates of their matrices.
  static void multiply(Task task, const Product &q, Form form, Index columns, Stored<T> given,
                       Stored<T> result, bool isConjugated = false);
};

} // namespace tenon::dense
