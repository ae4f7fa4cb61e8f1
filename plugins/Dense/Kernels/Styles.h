// The two ways to fill a vector. An algorithm that is a template on a style serves both.
//
// A *line* is a row or a column in scratch memory. It is an array of `Number`s, and is walked in
// `Unit`s of `kStep` numbers. Zeros fill up its last unit.
#pragma once

#include "Moves.h"
#include "Task.h"

namespace tenon::dense {

template <typename Number>
struct Lines {
  Number *operator[](Index line) const { return data + line * pitch; }
  Lines from(Index line) const { return {(*this)[line], pitch}; }

  Number *data;
  Index pitch;
};

/// Vectors run along the lines of one matrix. The parts of a complex number are neighbours.
template <typename T>
struct Along {
  using Number = T;
  using Part = Real<T>;
  using Unit = Vector<Part>;
  using Sum = Lanes<T>;
  using Integer = Index;
  using Positions = decltype(Unit{} < Unit{});
  using Reals = Along<Part>;
  static constexpr Index kStep = kVectorBytes / sizeof(T);

  static Unit &at(T *line, Index i) { return *reinterpret_cast<Unit *>(line + i); }
  static Unit at(const T *line, Index i) { return *reinterpret_cast<const Unit *>(line + i); }

  /// The number that each lane belongs to.
  static Positions getPositions() {
    Positions positions;
    TENON_UNROLL for (int i = 0; i < kVectorBytes / sizeof(Part); ++i) {
      positions[i] = i >> kIsComplex<T>;
    }
    return positions;
  }
  static Unit swapParts(Unit x) {
    Unit swapped;
    swapped.even = x.odd;
    swapped.odd = x.even;
    return swapped;
  }
  static Unit alternate(Part even, Part odd) {
    Unit both;
    both.even = even;
    both.odd = odd;
    return both;
  }
  static Unit timesI(Unit x) { return swapParts(x) * alternate(-1, 1); }
  static Unit conjugate(Unit x) { return kIsComplex<T> ? x * alternate(1, -1) : x; }

  /// `head` up to position `k`, and `tail` after it.
  static Unit join(Unit head, Unit tail, Index k) {
    return getPositions() > Positions(k) ? tail : head;
  }
  /// Zeros before position `k`, a one there, and `tail` after it.
  static Unit lead(Unit tail, Index k) {
    return join(join(Unit{}, alternate(1, !kIsComplex<T>), k - 1), tail, k);
  }

  static Unit scale(T a, Unit x) {
    return kIsComplex<T> ? real(a) * x + imag(a) * timesI(x) : real(a) * x;
  }
  static Unit addScaled(Unit sum, T a, Unit x) {
    sum = sum + real(a) * x;
    return kIsComplex<T> ? sum + imag(a) * timesI(x) : sum;
  }
  static Unit divide(Unit x, const Divisor<T> &divisor) {
    return (kIsComplex<T> ? scale(divisor.turn, x) : x) / divisor.size;
  }

  /// Adds the products of the conjugates of `x` with `y`.
  static Sum addDot(Sum sum, Unit x, Unit y) {
    return fromParts<Sum>(real(sum) + x * y, imag(sum) + timesI(x) * y);
  }
  static T total(Sum sum) { return fromParts<T>(sumLanes(real(sum)), sumLanes(imag(sum))); }
  static Part largest(Unit x) { return maxLane(x); }

  /// Each row of the matrix in `buffer` becomes a line, or each column if `transposed`.
  static void load(Lines<T> to, const Task &task, Index buffer, Index rows, Index columns,
                   bool transposed = false) {
    copy(to.data, to.pitch, task.get<T>(buffer), columns, rows, columns, Ends::Padded, transposed);
  }
  static void store(Lines<T> from, const Task &task, Index buffer, Index rows, Index columns,
                    bool transposed = false) {
    copy(task.get<T>(buffer), columns, from.data, from.pitch, transposed ? columns : rows,
         transposed ? rows : columns, Ends::Exact, transposed);
  }
};

/// Each lane of a vector belongs to another matrix of the batch. Spare lanes start as zeros.
template <typename T>
struct Across {
  using Element = T;
  using Number = Lanes<T>;
  using Part = Real<Number>;
  using Unit = Number;
  using Sum = Number;
  using Integer = decltype(Part{} < Part{});
  using Reals = Across<Real<T>>;
  static constexpr Index kStep = 1;

  static Unit &at(Number *line, Index i) { return line[i]; }
  static Unit at(const Number *line, Index i) { return line[i]; }
  static Unit conjugate(Unit x) { return conj(x); }
  static Unit join(Unit head, Unit, Index) { return head; }
  static Unit lead(Unit, Index) { return fromParts<Unit>(Part(1)); }
  static Unit scale(Number a, Unit x) { return a * x; }
  static Unit addScaled(Unit sum, Number a, Unit x) { return addProduct(sum, a, x); }
  static Sum addDot(Sum sum, Unit x, Unit y) { return addProduct(sum, conj(x), y); }
  static Number total(Sum sum) { return sum; }
  static Part largest(Part x) { return x; }

  static void load(Lines<Number> to, const Task &task, Index buffer, Index rows, Index columns,
                   bool transposed = false) {
    move<true>(to, task, buffer, rows, columns, transposed);
  }
  static void store(Lines<Number> from, const Task &task, Index buffer, Index rows, Index columns,
                    bool transposed = false) {
    move<false>(from, task, buffer, rows, columns, transposed);
  }

private:
  template <bool Loads>
  [[gnu::noinline]] static void move(Lines<Number> lines, const Task &task, Index buffer,
                                     Index rows, Index columns, bool transposed) {
    constexpr Index kParts = 1 + kIsComplex<T>, kLanes = kVectorBytes / sizeof(Real<T>);
    Index size = rows * columns;
    auto transpose = [&](Number *numbers, Index begin, Index count) {
      auto *inner = reinterpret_cast<Real<T> *>(numbers);
      Real<T> *outer = task.get<Real<T>>(buffer) + begin * kParts;
      if (Loads)
        copy(inner, kLanes, outer, size * kParts, task.count, count * kParts, Ends::Padded, true);
      else
        copy(outer, size * kParts, inner, kLanes, count * kParts, task.count, Ends::Exact, true);
    };
    if (!transposed && (lines.pitch == columns || rows == 1))
      return transpose(lines.data, 0, size);
    constexpr Index kChunk = 32;
    Number chunk[kChunk];
    Index down = transposed ? 1 : lines.pitch, along = transposed ? lines.pitch : 1;
    for (Index begin = 0, i = 0, j = 0; begin < size; begin += kChunk) {
      Index count = lesser(kChunk, size - begin);
      if (Loads)
        transpose(chunk, begin, count);
      for (Index k = 0; k < count; ++k) {
        Number &placed = lines.data[i * down + j * along];
        (Loads ? placed : chunk[k]) = Loads ? chunk[k] : placed;
        i += ++j == columns;
        j = j == columns ? 0 : j;
      }
      if (!Loads)
        transpose(chunk, begin, count);
    }
  }
};

template <typename Style>
using NumberOf = typename Style::Number;
template <typename Style>
using LinesOf = Lines<NumberOf<Style>>;

template <typename Style>
LinesOf<Style> takeLines(Task &task, Index count, Index length) {
  Index pitch = getPitch(length, Style::kStep);
  return {task.take<NumberOf<Style>>(count * pitch), pitch};
}

/// The start of the unit that holds position `k`.
template <typename Style>
Index getUnitStart(Index k) {
  return k & -Style::kStep;
}

template <typename Style>
void clear(LinesOf<Style> lines, Index count) {
  __builtin_memset(static_cast<void *>(lines.data), 0, count * lines.pitch * sizeof *lines.data);
}

/// Makes the lines from `begin` to `end` those of the identity.
template <typename Style>
void setToIdentity(LinesOf<Style> lines, Index begin, Index end) {
  clear<Style>(lines.from(begin), end - begin);
  for (Index i = begin; i < end; ++i)
    lines[i][i] = fromParts<NumberOf<Style>>(typename Style::Part(1));
}

template <typename Style>
void conjugate(LinesOf<Style> lines, Index count, Index length) {
  for (Index i = 0; kIsComplex<NumberOf<Style>> && i < count; ++i)
    for (Index j = 0; j < length; j += Style::kStep)
      Style::at(lines[i], j) = Style::conjugate(Style::at(lines[i], j));
}

/// Exchanges line `k` with line `other`, which is not before it and may differ between lanes.
template <typename Style>
void exchange(LinesOf<Style> lines, Index k, typename Style::Integer other, Index length) {
  using Integer = typename Style::Integer;
  for (Index i = greater(k + 1, minLane(other)), last = maxLane(other); i <= last; ++i) {
    auto isOther = other == Integer(i);
    for (Index j = 0, end = any(isOther) ? length : 0; j < end; j += Style::kStep) {
      auto upper = Style::at(lines[k], j), lower = Style::at(lines[i], j);
      Style::at(lines[k], j) = select(isOther, lower, upper);
      Style::at(lines[i], j) = select(isOther, upper, lower);
    }
  }
}

/// Keeps LAPACK's `info`: the first step that failed, counted from 1.
template <typename Integer>
void noteFailure(Integer &info, auto hasFailed, Index step) {
  info = select(info == 0 && hasFailed, Integer(lesser(step + 1, INT32_MAX)), info);
}

} // namespace tenon::dense
