// What the algorithms for one large matrix are made of: products and triangular solves on strips.
#pragma once

#include "Styles.h"

namespace tenon::dense {

/// A matrix that is read an element at a time, and so may have any layout.
template <typename T>
struct View {
  T operator()(Index i, Index j) const {
    T x = data[i * down + j * along];
    return isConjugated ? conj(x) : x;
  }
  View from(Index i, Index j) const {
    return {data + i * down + j * along, down, along, isConjugated};
  }
  View getAdjoint() const { return {data, along, down, !isConjugated}; }
  /// With its `n` rows and columns in the opposite order, which makes an upper triangle lower.
  View reverse(Index n) const { return {from(n - 1, n - 1).data, -down, -along, isConjugated}; }

  const T *data;
  Index down, along;
  bool isConjugated = false;
};

/// Rows of `width` elements in scratch memory. They start on a vector, and fill whole ones.
template <typename T>
struct Block : Lines<T> {
  Block from(Index i, Index j = 0) const { return {{(*this)[i] + j, this->pitch}, width - j}; }
  Block narrow(Index columns) const { return {*this, columns}; }
  Block reverse(Index rows) const { return {{(*this)[rows - 1], -this->pitch}, width}; }
  View<T> view() const { return {this->data, this->pitch, 1}; }

  Index width;
};

/// A matrix in scratch memory, as strips of columns. Each is contiguous, so products pack nothing.
template <typename T>
struct Strips {
  static constexpr Index kWidth = kStripVectors * Along<T>::kStep;

  Strips(Task &task, Index rows, Index columns)
      : rows(rows), columns(columns), count(divideUp(columns, kWidth)),
        pitch(lesser(kWidth, roundUp(columns, Along<T>::kStep))),
        data(task.take<T>(count * rows * pitch)) {}

  Block<T> operator[](Index strip) const {
    return {{data + strip * rows * pitch, pitch}, lesser(kWidth, columns - strip * kWidth)};
  }

  /// `matrix` is row-major, with `length` elements in a row. It may be the transpose of this one.
  void load(Index strip, const T *matrix, Index length, bool transposed = false) const {
    loadBlock((*this)[strip], rows, matrix + strip * kWidth * (transposed ? length : 1), length,
              transposed);
  }
  void store(Index strip, T *matrix, Index length, bool transposed = false) const {
    storeBlock((*this)[strip], rows, matrix + strip * kWidth * (transposed ? length : 1), length,
               transposed);
  }
  double countMovingCycles() const { return countCycles<T>(rows, columns, 8); }

  Index rows, columns, count, pitch;
  T *data;
};

template <typename T>
void loadBlock(Block<T> to, Index rows, const T *from, Index pitch, bool transposed) {
  copy(to.data, to.pitch, from, pitch, transposed ? to.width : rows, transposed ? rows : to.width,
       Ends::Padded, transposed);
}

template <typename T>
void storeBlock(Block<T> from, Index rows, T *to, Index pitch, bool transposed) {
  copy(to, pitch, from.data, from.pitch, rows, from.width, Ends::Exact, transposed);
}

/// The rows that a product holds in registers.
constexpr Index kTileRows = 6;

/// `c -= a b`, where `a` has `rows` and `depth` columns.
template <typename T>
void subtractProduct(const Block<T> &c, const View<T> &a, const Lines<T> &b, Index rows,
                     Index depth);

/// Replaces `b` by the `x` of `a x = b`, by substitution. It reads the lower triangle of `a`.
template <typename T>
void solveLower(const View<T> &a, bool hasUnitDiagonal, const Block<T> &b, Index rows);

/// For numbers in lanes: `x[i * step] -= ` the product of row `i` of `a` with the column `b`.
template <typename Number>
void subtractDots(Number *x, Index step, Index rows, const View<Number> &a, const View<Number> &b,
                  Index depth);

/// Runs `factor(k)` on each of the first `panels` strips, once `update(i, k)` has run for every `i`
/// before it. One thread factors the next strip while the others are still updating.
template <typename T>
bool eliminate(const Task &task, const Strips<T> &a, Index panels, auto factor, auto update) {
  // A matrix that no cache holds takes several updates each time that it is read.
  constexpr Index kCachedBytes = 16 << 20, kWidth = Strips<T>::kWidth;
  Index delay = a.rows * a.columns * Index(sizeof(T)) > kCachedBytes ? 4 : 1;
  factor(0);
  for (Index k = 0; k + 1 < lesser(a.count, panels + delay); ++k) {
    if (task.isCancelled())
      return false;
    Index begin = greater(0, k + 1 - delay), end = lesser(k + 1, panels);
    double cycles = countCycles<T>(a.rows - begin * kWidth, a.columns - (k + 1) * kWidth, kWidth);
    task.forEach(divideUp(a.count - k - 1, delay), cycles, [&](Index turn) {
      Index strip = k + 1 + turn * delay;
      for (Index i = begin; i < end; ++i)
        update(i, strip);
      if (turn == 0 && strip < panels)
        factor(strip);
    });
  }
  return true;
}

} // namespace tenon::dense
