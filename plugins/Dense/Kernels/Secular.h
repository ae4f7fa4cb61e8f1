// The secular equation, 1 + sum of z(i)^2 / (p(i) - x) = 0, with a root in each lane.
#pragma once

#include "Styles.h"

namespace tenon::dense {

/// The poles `p` are the `d`, or their squares. Those rise by more than rounding, no `z` is
/// negligible, and the largest of either is near 1. Root `j` follows pole `j`. It is kept as an
/// offset from the nearer pole, so its distance from every pole is known to full precision.
template <typename R>
struct Secular {
  using Style = Along<R>;
  using Unit = Vector<R>;
  using Positions = typename Style::Positions;

  template <typename X>
  X getGap(X from, X to) const {
    return isSquared ? (to - from) * (to + from) : to - from;
  }

  /// Here and below, `first` is the start of a unit. `d` must have a unit to spare.
  void findRoots(Index first) const {
    constexpr R kEpsilon = Limits<R>::epsilon();
    constexpr int kMostSteps = 100;
    Positions own = Style::getPositions() + Positions(first);
    auto isLast = own == Positions(count - 1), isOpen = own < Positions(count);
    Unit below = Style::at(d, first), above = loadWhole<Unit>(d + first + 1);
    // The last root is within the sum of the squares. A pole of no weight stands beyond that.
    Unit gap = isLast ? Unit(2 * squares) : getGap(below, above);
    // With `side` -1, the origin is the pole above, and `distance` is measured downwards.
    Unit origin = below, side(1), distance = gap / 2, least(0), most = gap;
    for (int step = 0; step < kMostSteps && any(isOpen); ++step) {
      Unit toBelow = side > 0 ? -distance : distance - gap;
      Unit toAbove = side > 0 ? gap - distance : distance;
      Unit sumBelow{}, sumAbove{}, weightBelow{}, weightAbove{}, offset = side * distance;
      auto getRatio = [&](Index i) { return z[i] / (getGap(origin, Unit(d[i])) - offset); };
      auto add = [&](Unit &sum, Unit &weight, Unit ratio, Unit to, Index i) {
        sum += z[i] * ratio;
        weight += (ratio * to) * (ratio * to);
      };
      // Each sum takes its largest terms last.
      for (Index i = 0; i < first; ++i)
        add(sumBelow, weightBelow, getRatio(i), toBelow, i);
      for (Index i = count - 1; i >= first + Style::kStep; --i)
        add(sumAbove, weightAbove, getRatio(i), toAbove, i);
      for (Index i = first; i < lesser(count, first + Style::kStep); ++i) {
        Unit ratio = getRatio(i);
        add(sumBelow, weightBelow, own >= Positions(i) ? ratio : Unit{}, toBelow, i);
        add(sumAbove, weightAbove, own >= Positions(i) ? Unit{} : ratio, toAbove, i);
      }
      Unit value = 1 + sumBelow + sumAbove;
      if (step == 0) {
        auto isHigher = value < 0 && !isLast;
        origin = isHigher ? above : below;
        side = isHigher ? Unit(-1) : Unit(1);
      }
      least = side * value < 0 ? distance : least;
      most = side * value > 0 ? distance : most;

      // The root of a function with just the two poles that has the same value and slopes.
      Unit rest = side * (value - weightBelow / toBelow - weightAbove / toAbove);
      Unit near = side > 0 ? weightBelow : weightAbove, far = side > 0 ? weightAbove : weightBelow;
      Unit lean = rest * gap - near + far, linear = rest * gap + near + far;
      Unit root = sqrt(lean * lean + 4 * near * far);
      Unit next =
          (linear > 0 ? 2 * near * gap : linear - root) / (linear > 0 ? linear + root : 2 * rest);

      auto isFound = abs(value) <= 4 * kEpsilon * (1 + sumAbove - sumBelow) ||
                     min(abs(next - distance), most - least) <= 2 * kEpsilon * distance;
      next = next > least && next < most ? next : isFound ? distance : (least + most) / 2;
      distance = isOpen ? next : distance;
      isOpen = isOpen && !isFound;
    }
    Style::at(origins, first) = origin;
    Style::at(offsets, first) = side * distance;
  }

  Unit getValues(Index first) const {
    Unit origin = Style::at(origins, first), offset = Style::at(offsets, first);
    return isSquared ? origin + offset / (origin + sqrt(origin * origin + offset))
                     : origin + offset;
  }

  /// Replaces `z` by what makes the roots exact, as Gu and Eisenstat do. Only then are the vectors
  /// orthogonal.
  void fitWeights(Index first) const {
    Positions own = Style::getPositions() + Positions(first);
    Unit poles = Style::at(d, first), product(1);
    for (Index j = 0; j < count; ++j)
      product *= (getGap(Unit(origins[j]), poles) - offsets[j]) /
                 (own == Positions(j) ? Unit(1) : getGap(Unit(d[j]), poles));
    Style::at(z, first) = copySign(sqrt(abs(product)), Style::at(z, first));
  }

  /// Component `i` of each root's vector goes to line `places[i]`. The left singular vectors are
  /// those of a matrix with `z` for its first row and `d`, from 0, for its diagonal.
  void formVectors(Index first, bool isLeft, Lines<R> vectors, const int32_t *places) const {
    Unit origin = Style::at(origins, first), offset = Style::at(offsets, first), sum{};
    // It keeps the squares within range.
    Unit scale = isLeft ? abs(offset) / getValues(first) : abs(offset);
    for (Index block = 0; block < count; block += Style::kStep) {
      Unit part{};
      for (Index i = block; i < lesser(count, block + Style::kStep); ++i) {
        Unit x = z[i] * (scale / (getGap(origin, Unit(d[i])) - offset));
        x = !isLeft ? x : i == 0 ? -scale : d[i] * x;
        Style::at(vectors[places[i]], first) = x;
        part += x * x;
      }
      sum += part;
    }
    Unit norm = sqrt(sum);
    for (Index i = 0; i < count; ++i)
      Style::at(vectors[i], first) /= norm;
  }

  R *d, *z, *origins, *offsets;
  bool isSquared;
  Index count = 0;
  R squares = 0;
};

} // namespace tenon::dense
