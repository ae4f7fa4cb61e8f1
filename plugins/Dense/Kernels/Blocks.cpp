#include "Blocks.h"

namespace tenon::dense {

#ifdef __AVX512F__
constexpr Index kTileVectors = 4;
#else
constexpr Index kTileVectors = 1;
#endif

/// If `rows` is one short of `Rows`, the last is computed twice.
template <typename T, int Rows, int Vectors>
[[gnu::noinline]] static void subtractTile(T *c, Index cPitch, const View<T> &a, const T *b,
                                           Index bPitch, Index rows, Index depth) {
  using Style = Along<T>;
  using Unit = typename Style::Unit;
  Unit sums[Rows][Vectors] = {}, signs = Style::alternate(-1, 1) * Real<T>(a.isConjugated ? -1 : 1);
  const T *left = a.data;
  Index down = a.down, along = a.along, last = (rows - 1) * down;
  for (Index k = 0; k < depth; ++k, left += along, b += bPitch) {
    Unit right[Vectors];
    TENON_UNROLL for (int j = 0; j < Vectors; ++j) right[j] = Style::at(b, j * Style::kStep);
    TENON_UNROLL for (int part = 0; part <= kIsComplex<T>; ++part) {
      TENON_UNROLL for (int i = 0; i < Rows; ++i) {
        Real<T> x =
            reinterpret_cast<const Real<T> *>(left + (i + 1 < Rows ? i * down : last))[part];
        TENON_UNROLL for (int j = 0; j < Vectors; ++j) sums[i][j] += x * right[j];
      }
      TENON_UNROLL for (int j = 0; j < Vectors; ++j) right[j] = Style::swapParts(right[j]) * signs;
    }
  }
  TENON_UNROLL for (int i = 0; i < Rows; ++i, c += cPitch) {
    if (i + 1 < Rows || rows == Rows) {
      TENON_UNROLL for (int j = 0; j < Vectors; ++j) Style::at(c, j * Style::kStep) -= sums[i][j];
    }
  }
}

template <typename T, int Vectors = kTileVectors>
static void subtractColumn(T *c, Index cPitch, View<T> a, const T *b, Index bPitch, Index rows,
                           Index vectors, Index depth) {
  if constexpr (Vectors > 1)
    if (vectors < Vectors)
      return subtractColumn<T, Vectors - 1>(c, cPitch, a, b, bPitch, rows, vectors, depth);
  while (rows > 0) {
    // Two tiles of four rows are quicker than one of six and one of two.
    Index height = rows == 7 || rows == 8 ? 4 : lesser(rows, kTileRows);
    auto tile = height > 4   ? subtractTile<T, 6, Vectors>
                : height > 2 ? subtractTile<T, 4, Vectors>
                             : subtractTile<T, 2, Vectors>;
    tile(c, cPitch, a, b, bPitch, height, depth);
    rows -= height;
    c += height * cPitch;
    a.data += height * a.down;
  }
}

template <typename T>
void subtractProduct(const Block<T> &c, const View<T> &a, const Lines<T> &b, Index rows,
                     Index depth) {
  // So many rows of a strip stay in the first cache. Long sums are blocked by that too.
  constexpr Index kDepth = 96, kStep = Along<T>::kStep;
  for (Index k = 0; k < depth; k += kDepth)
    for (Index j = 0; j < c.width; j += kTileVectors * kStep)
      subtractColumn(c.data + j, c.pitch, a.from(0, k), b[k] + j, b.pitch, rows,
                     divideUp(c.width - j, kStep), lesser(kDepth, depth - k));
}

template <typename T>
static void solveTile(View<T> a, bool hasUnitDiagonal, Block<T> b, Index rows) {
  using Style = Along<T>;
  for (Index i = 0; i < rows; ++i) {
    Divisor<T> divisor(hasUnitDiagonal ? fromParts<T>(1) : a(i, i));
    T factors[kTileRows - 1];
    TENON_UNROLL for (Index k = 0; k < kTileRows - 1; ++k) factors[k] = k < i ? -a(i, k) : T{};
    for (Index j = 0; j < b.width; j += Style::kStep) {
      auto x = Style::at(b[i], j);
      TENON_UNROLL for (Index k = 0; k < kTileRows - 1; ++k) {
        if (k < i)
          x = Style::addScaled(x, factors[k], Style::at(b[k], j));
      }
      Style::at(b[i], j) = hasUnitDiagonal ? x : Style::divide(x, divisor);
    }
  }
}

template <typename T>
void solveLower(const View<T> &a, bool hasUnitDiagonal, const Block<T> &b, Index rows) {
  constexpr Index kBlockRows = 8 * kTileRows;
  for (Index top = 0; top < rows; top += kBlockRows) {
    Index end = lesser(rows, top + kBlockRows);
    subtractProduct(b.from(top), a.from(top, 0), b, end - top, top);
    for (Index i = top; i < end; i += kTileRows) {
      Index height = lesser(kTileRows, end - i);
      subtractProduct(b.from(i), a.from(i, top), b.from(top), height, i - top);
      solveTile(a.from(i, i), hasUnitDiagonal, b.from(i), height);
    }
  }
}

template <typename Number, int Rows>
static void subtractSomeDots(Number *x, Index step, View<Number> a, View<Number> b, Index depth) {
  Number sums[Rows] = {};
  for (Index k = 0; k < depth; ++k) {
    Number right = b(k, 0);
    TENON_UNROLL for (int i = 0; i < Rows; ++i) {
      sums[i] = addProduct(sums[i], a.data[i * a.down + k * a.along], right);
    }
  }
  TENON_UNROLL for (int i = 0; i < Rows; ++i) x[i * step] = x[i * step] + -sums[i];
}

template <typename Number>
void subtractDots(Number *x, Index step, Index rows, const View<Number> &a, const View<Number> &b,
                  Index depth) {
  constexpr int kRows = kTileVectors == 1 && kIsComplex<Number> ? 2 : 4;
  Index i = 0;
  for (; depth > 0 && i + kRows <= rows; i += kRows)
    subtractSomeDots<Number, kRows>(x + i * step, step, a.from(i, 0), b, depth);
  for (; depth > 0 && i < rows; ++i)
    subtractSomeDots<Number, 1>(x + i * step, step, a.from(i, 0), b, depth);
}

#define TENON_INSTANTIATE(T)                                                                       \
  template void subtractProduct(const Block<T> &, const View<T> &, const Lines<T> &, Index,        \
                                Index);                                                            \
  template void solveLower(const View<T> &, bool, const Block<T> &, Index);                        \
  template void subtractDots(Lanes<T> *, Index, Index, const View<Lanes<T>> &,                     \
                             const View<Lanes<T>> &, Index);
TENON_INSTANTIATE(float)
TENON_INSTANTIATE(double)
TENON_INSTANTIATE(Complex<float>)
TENON_INSTANTIATE(Complex<double>)

} // namespace tenon::dense
