// Householder reflections, H = I - tau v v^H, applied one at a time to columns that are lines. `v`
// is zero before some position, one there, and stored after it.
#pragma once

#include "Styles.h"

namespace tenon::dense {

/// The lines that a loop walks together.
#ifdef __AVX512F__
constexpr int kLinesAtOnce = 4;
#else
constexpr int kLinesAtOnce = 2;
#endif

/// The products of `v`, with `head` in place of its unit at `first`, with some lines, whose units
/// `getUnit(line, position)` gives.
template <typename Style, int Count, typename Number = NumberOf<Style>>
[[gnu::always_inline]] void dot(Number *products, typename Style::Unit head, const Number *v,
                                Index first, Index length, auto getUnit) {
  // Long sums are blocked.
  constexpr Index kUnitsInBlock = 64;
  using Sum = typename Style::Sum;
  Sum totals[Count];
  TENON_UNROLL for (int j = 0; j < Count; ++j) {
    totals[j] = Style::addDot(Sum{}, head, getUnit(j, first));
  }
  for (Index i = first + Style::kStep; i < length;) {
    Sum sums[Count] = {};
    for (Index end = lesser(length, i + kUnitsInBlock * Style::kStep); i < end; i += Style::kStep) {
      auto x = Style::at(v, i);
      TENON_UNROLL for (int j = 0; j < Count; ++j) sums[j] =
          Style::addDot(sums[j], x, getUnit(j, i));
    }
    TENON_UNROLL for (int j = 0; j < Count; ++j) totals[j] = totals[j] + sums[j];
  }
  TENON_UNROLL for (int j = 0; j < Count; ++j) products[j] = Style::total(totals[j]);
}

/// Of a product with Q: Q c, its adjoint times c, or Q times the first columns of the identity.
enum class Form { Plain, Adjoint, OfIdentity };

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

  /// Replaces each of `count` lines by its product with Q, or with the adjoint of Q.
  static void multiply(const Task &task, const Product &q, Form form, Lines<Number> lines,
                       Index count);
};

} // namespace tenon::dense
