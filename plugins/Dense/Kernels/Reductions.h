// Reductions to two real bands, by reflections from both sides.
#pragma once

#include "Iterations.h"
#include "Reflections.h"

namespace tenon::dense {

/// The lines of `a` are columns, and are left with the `v` of their reflections. The task is a
/// copy, so the scratch memory is free again afterwards.
template <typename Style>
struct Reductions {
  using Number = NumberOf<Style>;
  using Part = typename Style::Part;

  /// `a` is a Hermitian matrix. Each line is read from the unit that holds the diagonal on.
  static void tridiagonalize(Task task, Lines<Number> a, const Bands<Part> &bands, Number *taus);

  /// The columns have `length` elements, no fewer than there are columns. `rows` start as zeros,
  /// and get the reflections from the right.
  static void bidiagonalize(Task task, Lines<Number> a, Index length, Lines<Number> rows,
                            const Bands<Part> &bands, Number *leftTaus, Number *rightTaus);
};

} // namespace tenon::dense
