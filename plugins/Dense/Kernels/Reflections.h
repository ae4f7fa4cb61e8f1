// Householder reflections, H = I - tau v v^H, applied one at a time to columns that are lines. `v`
// is zero before some position, one there, and stored after it.
#pragma once

#include "Styles.h"

namespace tenon::dense {

template <typename Style>
struct Reflections {
  using Number = NumberOf<Style>;

  /// Finds the H whose adjoint takes `line`, from position `k` on, to a real number and zeros.
  /// Leaves that number at `k` and `v` after it, and gives `tau`.
  static void find(Number *line, Index k, Index length, Number &tau);

  /// Applies the H of `tau` and `v`, whose one is at `k`, to `count` lines.
  static void apply(const Number *v, Index k, Index length, const Number &tau, Lines<Number> lines,
                    Index count);

  /// Householder's QR of `count` lines.
  static void factor(Lines<Number> lines, Index count, Index length, Number *taus);

  /// Q is H(0) H(1) ..., where line `k` of `vs` has its one at `k + offset`.
  struct Product {
    Lines<Number> vs;
    const Number *taus;
    Index count, length, offset = 0;
  };
  enum class Form { Plain, Adjoint, OfIdentity };

  /// Replaces each of `count` lines by its product with Q, or with the adjoint of Q.
  static void multiply(const Task &task, const Product &q, Form form, Lines<Number> lines,
                       Index count);

  /// `sum` becomes that of `count` lines, each times its factor, from the unit at `begin` on.
  static void combine(Number *sum, Lines<Number> lines, const Number *factors, Index count,
                      Index begin, Index length);
};

} // namespace tenon::dense
