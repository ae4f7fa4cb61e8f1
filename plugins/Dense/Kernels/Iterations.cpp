// Sweeps run downwards, and values are found at the bottom. All lanes work on the same bottom row,
// but each has its own top. Above that, its rotations are the identity.
#include "Iterations.h"

#include <initializer_list>

namespace tenon::dense {
namespace {

/// Takes `(f, g)` to `(length, 0)`.
template <typename Part>
struct Rotation {
  Rotation(Part f, Part g, auto isActive) {
    constexpr auto kLeast = Limits<Part>::min() / Limits<Part>::epsilon();
    f = isActive ? f : Part(1);
    g = isActive ? g : Part(0);
    Part square = f * f + g * g, unit(1);
    if (any(square < kLeast)) [[unlikely]] {
      auto isNothing = f == 0 && g == 0;
      unit = getPowerOfTwo(max(abs(f), abs(g)));
      f = isNothing ? Part(1) : f / unit;
      g = g / unit;
      unit = isNothing ? Part(0) : unit;
      square = f * f + g * g;
    }
    Part root = sqrt(square);
    cosine = f / root;
    sine = g / root;
    length = root * unit;
  }

  Part cosine, sine, length;
};

template <typename Style>
class Sweeps {
public:
  using Part = typename Style::Part;
  using Integer = typename Style::Integer;

  Sweeps(const Bands<Part> &bands, Lines<Part> left, Lines<Part> right)
      : d(bands.diagonal), e(bands.beside), n(bands.order), left(left), right(right) {}

  /// Runs `sweep(top)` until all is diagonal.
  void converge(Integer &info, auto sweep) {
    constexpr Index kMostSweeps = 1000;
    for (bottom = n - 1; bottom > 0; --bottom) {
      for (Index sweeps = 0;; ++sweeps) {
        // Rounding in the shift can keep an element just above the least tolerance.
        Integer top = findTop(Part(Limits<Part>::epsilon() * (1 + lesser(sweeps / 4, 16))));
        auto isOpen = top < Integer(bottom);
        if (sweeps == kMostSweeps)
          info = isOpen ? Integer(1) : info;
        if (!any(isOpen) || sweeps == kMostSweeps)
          break;
        sweep(top);
      }
    }
  }

  /// With Wilkinson's shift.
  void sweepSymmetric(Integer top) {
    Part last = e[bottom - 1], half = (d[bottom - 1] - d[bottom]) / 2;
    Part shift =
        d[bottom] - last * (last / (half + copySign(sqrt(half * half + last * last), half)));
    Part g{}, p{}, c(1), s(1);
    for (Index i = minLane(top); i < bottom; ++i) {
      auto starts = top == Integer(i);
      Part b = starts ? e[i] : c * e[i];
      Rotation<Part> turn(starts ? d[i] - shift : g, starts ? e[i] : s * e[i], top <= Integer(i));
      setAbove(i, top, turn.length);
      c = turn.cosine;
      s = turn.sine;
      Part upper = d[i] - p, r = (d[i + 1] - upper) * s + 2 * b * c;
      p = s * r;
      d[i] = upper + p;
      g = c * r - b;
      rotate(left, i, turn);
    }
    d[bottom] -= p;
    setAbove(bottom, top, g);
  }

  /// A shift cannot get past a tiny element of the diagonal, and would blur it.
  void sweepBidiagonal(Integer top) {
    Part least = abs(d[bottom]), most = least;
    for (Index i = minLane(top); i < bottom; ++i) {
      least = top <= Integer(i) ? min(abs(d[i]), least) : least;
      most = top <= Integer(i) ? max(max(abs(d[i]), abs(e[i])), most) : most;
    }
    auto isGraded = least <= most * Limits<Part>::epsilon();
    if (Integer own = isGraded ? top : Integer(bottom); any(own < Integer(bottom)))
      sweepWithoutShift(own);
    if (Integer own = isGraded ? Integer(bottom) : top; any(own < Integer(bottom)))
      sweepWithShift(own);
  }

  void makePositive() {
    for (Index k = 0; k < n; ++k) {
      Part sign = copySign(Part(1), d[k]);
      d[k] = abs(d[k]);
      for (Index j = 0; right.data && j < n; j += Style::kStep)
        Style::at(right[k], j) *= sign;
    }
  }

  /// Upwards if `sign` is 1, and downwards if it is -1.
  void sort(Part sign) {
    for (Index k = 0; k + 1 < n; ++k) {
      Integer found(k);
      Part least = sign * d[k];
      for (Index i = k + 1; i < n; ++i) {
        found = sign * d[i] < least ? Integer(i) : found;
        least = min(sign * d[i], least);
      }
      for (Index i = greater(k + 1, minLane(found)), last = maxLane(found); i <= last; ++i)
        d[i] = found == Integer(i) ? d[k] : d[i];
      d[k] = sign * least;
      for (Lines<Part> vectors : {left, right})
        if (vectors.data)
          exchange<Style>(vectors, k, found, n);
    }
  }

private:
  /// The first row of the block that ends at the bottom. What was above it becomes zero.
  Integer findTop(Part tolerance) {
    // The product of two larger elements, which a sweep carries along, does not underflow.
    Part floor = Part(16 * kWorkingNorm) * sqrt(Part(Limits<Part>::min()));
    Integer top{};
    for (Index i = bottom; i > 0 && any(top == 0); --i) {
      // Against their geometric mean, since the larger neighbour would swamp the smaller's value.
      auto splits = top == 0 && e[i - 1] * e[i - 1] <=
                                    tolerance * tolerance * abs(d[i - 1] * d[i]) + floor * floor;
      top = splits ? Integer(i) : top;
      e[i - 1] = splits ? Part(0) : e[i - 1];
    }
    return top;
  }

  /// Sets the element that joins row `i` to the one before, where both are in the block.
  void setAbove(Index i, Integer top, Part value) {
    if (i > 0)
      e[i - 1] = top < Integer(i) ? value : e[i - 1];
  }

  void rotate(Lines<Part> vectors, Index i, const Rotation<Part> &turn) const {
    if (vectors.data)
      rotateLines<Style>(vectors[i], vectors[i + 1], turn.cosine, turn.sine, 0, n);
  }

  /// The shift is the smaller singular value of the last 2x2 block.
  void sweepWithShift(Integer top) {
    Part a = abs(d[bottom - 1]), b = abs(d[bottom]), square = e[bottom - 1] * e[bottom - 1];
    Part shift =
        a * (2 * b / (sqrt((a + b) * (a + b) + square) + sqrt((a - b) * (a - b) + square)));
    Part f{}, g{};
    for (Index i = minLane(top); i < bottom; ++i) {
      auto isActive = top <= Integer(i);
      Part upper = d[i], beside = e[i], lower = d[i + 1];
      if (auto starts = top == Integer(i); any(starts)) {
        f = starts ? (abs(upper) - shift) * (copySign(Part(1), upper) + shift / upper) : f;
        g = starts ? beside : g;
      }
      Rotation<Part> columns(f, g, isActive);
      setAbove(i, top, columns.length);
      Rotation<Part> rows(columns.cosine * upper + columns.sine * beside, columns.sine * lower,
                          isActive);
      beside = columns.cosine * beside - columns.sine * upper;
      lower *= columns.cosine;
      d[i] = isActive ? rows.length : upper;
      f = rows.cosine * beside + rows.sine * lower;
      d[i + 1] = rows.cosine * lower - rows.sine * beside;
      if (i + 1 < bottom) {
        g = rows.sine * e[i + 1];
        e[i + 1] *= rows.cosine;
      }
      rotate(right, i, columns);
      rotate(left, i, rows);
    }
    setAbove(bottom, top, f);
  }

  /// Demmel and Kahan's form, which subtracts nothing.
  void sweepWithoutShift(Integer top) {
    Part columnCosine(1), rowCosine(1), rowSine(0);
    for (Index i = minLane(top); i < bottom; ++i) {
      auto isActive = top <= Integer(i);
      Rotation<Part> columns(d[i] * columnCosine, e[i], isActive);
      setAbove(i, top, rowSine * columns.length);
      Rotation<Part> rows(rowCosine * columns.length, d[i + 1] * columns.sine, isActive);
      d[i] = isActive ? rows.length : d[i];
      columnCosine = columns.cosine;
      rowCosine = rows.cosine;
      rowSine = rows.sine;
      rotate(right, i, columns);
      rotate(left, i, rows);
    }
    Part last = d[bottom] * columnCosine;
    d[bottom] = last * rowCosine;
    setAbove(bottom, top, last * rowSine);
  }

  Part *d, *e;
  Index n, bottom = 0;
  Lines<Part> left, right;
};

} // namespace

template <typename Style>
void Iterations<Style>::findEigenvalues(const Bands<Part> &bands, Lines<Part> vectors,
                                        Integer &info) {
  Sweeps<Style> sweeps(bands, vectors, {});
  sweeps.converge(info, [&](Integer top) { sweeps.sweepSymmetric(top); });
  sweeps.sort(Part(1));
}

template <typename Style>
void Iterations<Style>::findSingularValues(const Bands<Part> &bands, Lines<Part> left,
                                           Lines<Part> right, Integer &info) {
  Sweeps<Style> sweeps(bands, left, right);
  sweeps.converge(info, [&](Integer top) { sweeps.sweepBidiagonal(top); });
  sweeps.makePositive();
  sweeps.sort(Part(-1));
}

template struct Iterations<Along<float>>;
template struct Iterations<Along<double>>;
template struct Iterations<Across<float>>;
template struct Iterations<Across<double>>;

} // namespace tenon::dense
