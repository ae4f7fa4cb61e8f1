// The implicit QR iteration on real tridiagonal and bidiagonal matrices.
#pragma once

#include "Styles.h"

namespace tenon::dense {

/// What a matrix's largest element is scaled to. Sums of squares then do not overflow, and little
/// underflows.
constexpr double kWorkingNorm = 0x1p32;

/// A diagonal and the one beside it.
template <typename Part>
struct Bands {
  Part *diagonal, *beside;
  Index order;
};

template <typename Style, typename Part = typename Style::Part>
void rotateLines(Part *upper, Part *lower, Part cosine, Part sine, Index begin, Index end) {
  for (Index j = begin; j < end; j += Style::kStep) {
    auto x = Style::at(upper, j), y = Style::at(lower, j);
    Style::at(upper, j) = cosine * x + sine * y;
    Style::at(lower, j) = cosine * y - sine * x;
  }
}

template <typename Style>
struct Iterations {
  using Part = typename Style::Part;
  using Integer = typename Style::Integer;

  /// These leave the values on the diagonal, in LAPACK's order. They rotate and sort the lines of
  /// the vectors, unless `data` is null. They set `info` to 1 if they do not converge.
  static void findEigenvalues(const Bands<Part> &bands, Lines<Part> vectors, Integer &info);
  static void findSingularValues(const Bands<Part> &bands, Lines<Part> left, Lines<Part> right,
                                 Integer &info);
};

} // namespace tenon::dense
