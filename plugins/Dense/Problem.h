// One call of a dense kernel, as both the compiler and the kernel see it: what it computes, how it
// goes about that, and the scratch memory that this takes. All of it follows from shapes alone.
#pragma once

#include <cstdint>

namespace tenon::dense {

using Index = int64_t;

/// The same for every processor. Those with narrower registers use several for a vector.
constexpr Index kVectorBytes = 64;
/// A large matrix is cut into strips of columns, each so many vectors wide.
constexpr Index kStripVectors = 4;

constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }
constexpr Index greater(Index a, Index b) { return a < b ? b : a; }
constexpr Index divideUp(Index a, Index b) { return (a + b - 1) / b; }
/// A division would take a good part of a call on a small matrix.
constexpr Index roundUp(Index a, Index powerOfTwo) { return (a + powerOfTwo - 1) & -powerOfTwo; }

/// The distance between lines of `length` elements, `step` of which fill a vector. A round one
/// would put all the lines in a few sets of the cache.
constexpr Index getPitch(Index length, Index step) {
  Index pitch = roundUp(length, step);
  return pitch == roundUp(pitch, 16 * step) ? pitch + step : pitch;
}

/// With the operands and results of each. All matrices are row-major.
enum class Routine : Index {
  Cholesky,    // a -> a in place, info
  LU,          // a -> factors, pivots, info
  Solve,       // a, b -> x
  QR,          // a -> factors, taus
  FormQ,       // factors, taus -> q
  MultiplyByQ, // factors, taus, c -> product
  Eigh,        // a -> values, info, and perhaps vectors
  Svd,         // a -> values, info, and perhaps u, vt
  Tridiagonal  // lower, diagonal, upper, b -> x, info
};

enum Flag : Index {
  kLower = 1,
  kUnitDiagonal = 2,
  kTransposed = 4,
  kConjugated = 8,
  /// The first matrix stands to the right of the second.
  kFromRight = 16,
  /// As in XLA's ops. Cholesky clears the other triangle, and gives NaNs in place of `info`. LU
  /// counts pivots from 0, and gives the permutation in place of `info`.
  kAsXla = 32,
  kVectors = 64,
  kFullVectors = 128,
  kByIteration = 256
};

struct Problem {
  Routine routine;
  /// Of the first matrix. For a tridiagonal system, that is `b`.
  Index rows, columns;
  /// The side of the second matrix that does not meet the first.
  Index sides = 0;
  /// The length of an operand of taus.
  Index reflections = 0;
  Index flags = 0;
  Index batchRank = 0, elementBytes = 0, parts = 0;

  bool has(Flag flag) const { return flags & flag; }
  Index getShorter() const { return lesser(rows, columns); }
  Index getLonger() const { return greater(rows, columns); }
  /// The elements in a vector, and the matrices that vectors of their parts hold side by side.
  Index getStep() const { return kVectorBytes >> __builtin_ctzll(elementBytes); }
  Index getLanes() const { return getStep() * parts; }
  bool isSpectral() const { return routine == Routine::Eigh || routine == Routine::Svd; }

  /// Whether reflections are applied several at a time, by matrix products.
  bool blocksReflections() const {
    if (isSpectral())
      return getShorter() > greater(4 * getStep(), 32) || (has(kFullVectors) && getLonger() > 128);
    return (routine == Routine::MultiplyByQ ? sides : columns) > 2 * getStep();
  }

  /// Whether an SVD is that of the R of a QR factorization.
  bool startsWithQR() const {
    return routine == Routine::Svd && blocksReflections() && 2 * getLonger() >= 3 * getShorter();
  }

  /// Whether bands are diagonalized by divide and conquer. Singular values alone are not, since the
  /// QR iteration finds the small ones more exactly.
  bool divides() const {
    return has(kVectors) ? getShorter() > 25 && !has(kByIteration)
                         : routine == Routine::Eigh && rows > 48;
  }

  /// The threads that can reduce so many columns of one matrix to bands. It is a power of two.
  Index countReductionShares(Index count, Index length) const {
    constexpr Index kShares = 8, kLeastBytes = 256 << 10;
    return count > getStep() && count * length * elementBytes >= kLeastBytes ? kShares : 1;
  }

  /// The long singular vectors that are asked for.
  Index countLongVectors() const {
    return has(kFullVectors) ? getLonger() : has(kVectors) ? getShorter() : 0;
  }

  /// Whether a batch of `count` is computed with a matrix in each lane of a vector. The more that
  /// one matrix can fill vectors by itself, the more lanes must be in use.
  bool usesLanes(Index count) const {
    constexpr Index kKiB = 1024;
    if (count < 2 || getLonger() > kKiB * kKiB)
      return false;
    Index bytes = getScratchBytes(/*inLanes=*/true), used = lesser(count, getLanes());
    if (routine == Routine::Tridiagonal)
      return bytes <= 4096 * kKiB && used >= 2 + columns;
    if (isSpectral())
      return bytes <= 1024 * kKiB && used * 4 >= getShorter() && used * 16 >= getLonger() &&
             getLonger() <= 16 * getShorter() + 32;
    return bytes <= 256 * kKiB && used * 6 >= greater(getLonger(), sides);
  }

  /// For one matrix, or for one in each lane.
  Index getScratchBytes(bool inLanes) const {
    Index step = inLanes ? 1 : getStep(), width = kStripVectors * step;
    auto lines = [&](Index count, Index length) { return count * getPitch(length, step); };
    auto strips = [&](Index height, Index length) {
      return height * roundUp(length, length <= width || inLanes ? step : width);
    };
    // Lines of real numbers are padded to more elements.
    auto reals = [&](Index count, Index length) {
      return divideUp(count * getPitch(length, inLanes ? 1 : getLanes()), parts) + step;
    };
    Index elements = 0, k = getShorter(), targets = routine == Routine::FormQ ? columns : sides;
    Index shares = inLanes ? 1 : countReductionShares(k, getLonger());
    bool isBlocked = !inLanes && blocksReflections();
    auto reflecting = [&](Index height, Index count, Index others) {
      return strips(height, count) + greater(strips(height, others), lines(step, height)) +
             2 * (k + step) * step;
    };
    switch (routine) {
    case Routine::Cholesky:
      elements = strips(rows, rows) + (inLanes ? 0 : strips(rows, lesser(rows, width)));
      break;
    case Routine::LU:
      elements = strips(rows, columns) + (inLanes ? 0 : lines(step, rows));
      break;
    case Routine::Solve:
      elements = inLanes ? rows * (rows + sides) : rows * roundUp(sides, step);
      break;
    case Routine::QR:
      elements = isBlocked ? reflecting(rows, columns, 0) : lines(columns, rows) + lines(1, k);
      break;
    case Routine::FormQ:
    case Routine::MultiplyByQ:
      elements =
          isBlocked ? reflecting(rows, k, targets) : lines(columns + targets, rows) + lines(1, k);
      break;
    case Routine::Eigh:
    case Routine::Svd:
      elements = lines(2 * k + 5 + shares, k) + reals(k, k) + 2 * reals(1, k);
      if (routine == Routine::Svd)
        elements += lines(k + 1 + shares + countLongVectors(), getLonger()) + reals(k, k) +
                    (!inLanes && startsWithQR() ? lines(k, k) : 0);
      elements +=
          greater(isBlocked ? reflecting(getLonger(), k, countLongVectors()) : 0,
                  !inLanes && divides() ? 3 * reals(k, k) + 9 * reals(1, k + 2 * getLanes()) : 0);
      break;
    case Routine::Tridiagonal:
      elements = lines(6, rows) + (inLanes ? rows * columns : 0);
      break;
    }
    return roundUp(elements * (inLanes ? parts * kVectorBytes : elementBytes), kVectorBytes);
  }
};

} // namespace tenon::dense
