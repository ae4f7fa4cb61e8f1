// Cholesky's factorization, as A = U^H U. The transpose of A = L L^H is that with U = L^T, so
// nothing needs conjugating. From the first minor that is not positive definite, the diagonal is
// zero or NaN.
#include "Blocks.h"

using namespace tenon::dense;

enum { kInput, kFactor, kInfo };

template <typename T>
static void finish(const Task &task, Index member, Index info) {
  if (!task.has(kAsXla)) {
    *task.get<int32_t>(kInfo, member) = info;
    return;
  }
  if (info != 0)
    return task.spoil(kFactor, member);
  Lines<T> a{task.get<T>(kFactor, member), task.rows};
  for (Index i = 0; i < task.rows; ++i)
    for (Index j = task.has(kLower) ? i + 1 : 0; j < (task.has(kLower) ? task.rows : i); ++j)
      a[i][j] = T{};
}

/// A column of U depends only on the upper triangle, so what is below the diagonal does no harm.
template <typename T>
static void factorCorner(Block<T> u) {
  using Style = Along<T>;
  for (Index top = 0; top < u.width; top += kTileRows) {
    Index end = lesser(u.width, top + kTileRows), left = getUnitStart<Style>(top);
    subtractProduct(u.from(top, left), u.view().getAdjoint().from(top, 0), u.from(0, left),
                    end - top, top);
    for (Index i = top; i < end; ++i) {
      Real<T> root = sqrt(real(u[i][i]));
      T factors[kTileRows];
      for (Index k = i + 1; k < end; ++k)
        factors[k - top] = -conj(u[i][k]) / root;
      for (Index j = getUnitStart<Style>(i); j < u.width; j += Style::kStep) {
        auto x = Style::at(u[i], j) /= root;
        for (Index k = i + 1; k < end; ++k)
          Style::at(u[k], j) = Style::addScaled(Style::at(u[k], j), factors[k - top], x);
      }
      u[i][i] = fromParts<T>(root);
    }
  }
}

/// Computes the `k`th block of U in a later strip, and takes it from that strip's corner.
template <typename T>
static void advance(const Strips<T> &u, Index k, Index strip) {
  constexpr Index kWidth = Strips<T>::kWidth, kStep = Along<T>::kStep;
  Index top = k * kWidth;
  View<T> left = u[k].view().getAdjoint();
  Block<T> block = u[strip].from(top), corner = u[strip].from(strip * kWidth);
  subtractProduct(block, left, u[strip], kWidth, top);
  solveLower(left.from(0, top), /*hasUnitDiagonal=*/false, block, kWidth);
  for (Index i = 0; i < corner.width; i += kStep)
    subtractProduct(corner.from(i, i), block.view().getAdjoint().from(i, 0), block.from(0, i),
                    lesser(kStep, corner.width - i), kWidth);
}

template <typename Style, typename T = NumberOf<Style>>
static void factorByStrips(Task &task) {
  constexpr Index kWidth = Strips<T>::kWidth;
  Index n = task.rows;
  bool isLower = task.has(kLower);
  Strips<T> u(task, n, n);
  Lines<T> corners{task.take<T>(n * u.pitch), u.pitch};
  T *a = task.get<T>(kFactor);
  auto locate = [&](Index strip) { return a + strip * kWidth * (isLower ? n : 1); };

  task.forEach(u.count, u.countMovingCycles() / 2, [&](Index strip) {
    loadBlock(u[strip], strip * kWidth + u[strip].width, locate(strip), n, isLower);
    if (strip == 0)
      factorCorner(u[0]);
  });
  for (Index k = 0; k + 1 < u.count; ++k) {
    if (task.isCancelled())
      return;
    Index done = (k + 1) * kWidth;
    task.forEach(u.count - k - 1, countCycles<T>(kWidth, n - done, done), [&](Index turn) {
      advance(u, k, k + 1 + turn);
      if (turn == 0)
        factorCorner(u[k + 1].from(done));
    });
  }
  task.forEach(u.count, u.countMovingCycles() / 2, [&](Index strip) {
    Index top = strip * kWidth, width = u[strip].width;
    storeBlock(u[strip], top, locate(strip), n, isLower);
    // The other triangle stays as it is.
    Lines<T> corner = corners.from(top);
    copy(corner.data, corner.pitch, u[strip][top], u.pitch, width, width, Ends::Padded, isLower);
    for (Index i = 0; i < width; ++i) {
      Index j = isLower ? 0 : i;
      copy(a + (top + i) * n + top + j, 0, corner[i] + j, 0, 1, isLower ? i + 1 : width - i,
           Ends::Exact);
    }
  });
  Index info = 0;
  for (Index i = 0; i < n; ++i)
    noteFailure(info, !(real(u[i / kWidth][i][i % kWidth]) > 0), i);
  finish<T>(task, 0, info);
}

template <typename Style, typename Number = NumberOf<Style>>
static void factorInLanes(Task &task) {
  Index n = task.rows, down = task.has(kLower) ? n : 1, along = task.has(kLower) ? 1 : n;
  Lines<Number> a{task.take<Number>(n * n), n};
  Style::load(a, task, kFactor, n, n);
  View<Number> l{a.data, down, along};
  typename Style::Integer info{};
  for (Index j = 0; j < n; ++j) {
    Number *column = a[j] + j;
    subtractDots(column, down, n - j, l.from(j, 0), l.from(j, 0).getAdjoint(), j);
    auto root = sqrt(real(*column));
    noteFailure(info, !(root > 0), j);
    *column = fromParts<Number>(root);
    for (Index i = 1; i < n - j; ++i)
      column[i * down] = column[i * down] / root;
  }
  Style::store(a, task, kFactor, n, n);
  for (Index member = 0; member < task.count; ++member)
    finish<typename Style::Element>(task, member, info[member]);
}

TENON_DENSE_HANDLERS(Cholesky, factorByStrips, factorInLanes)
