// The implicit QR iteration on real tridiagonal and bidiagonal matrices.
#pragma once

#include "Styles.h"

namespace tenon::dense {

/// What a matrix's largest element is scaled to. Sums of squares then do not overflow, and little
/// underflows.
constexpr double kWorkingNorm = 0x1p32;

template <typename Style>
struct Iterations {
  using Part = typename Style::Part;
  using Integer = typename Style::Integer;

  /// A diagonal and the one beside it. Both are lost.
  struct Bands {
    Part *diagonal, *beside;
    Index order;
  };

  /// These leave the values on the diagonal, in LAPACK's order. Each vector is a line, unless
  /// `data` is null. They set `info` to 1 if they do not converge.
  static void findEigenvalues(const Bands &bands, Lines<Part> vectors, Integer &info);
  static void findSingularValues(const Bands &bands, Lines<Part> left, Lines<Part> right,
                                 Integer &info);
};

} // namespace tenon::dense
