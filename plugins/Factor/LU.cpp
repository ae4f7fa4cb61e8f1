// LU with partial pivoting.
#include "Factor/Algorithms.h"

using namespace mlir;

namespace tenon::factor {

/// What LAPACK chooses a pivot by. NaN counts as zero, so there is always a first largest, and it
/// is never in the padding.
static Tensor getWeight(Tensor x) {
  Tensor weight = x.isComplex() ? abs(x.real()) + abs(x.imag()) : abs(x);
  return select(weight > 0, weight, 0);
}

/// Under a zero pivot the column is zeros, and stays so.
static Tensor divideByPivot(Tensor x, Tensor pivot) { return x / select(pivot == 0, 1, pivot); }

static void swapRows(Elements &a, int64_t row, Tensor other) {
  for (int64_t i : llvm::seq(row + 1, a.rows())) {
    Tensor isOther = other == i;
    for (int64_t j : llvm::seq(a.columns())) {
      Tensor upper = a(row, j), lower = a(i, j);
      a(row, j) = select(isOther, lower, upper);
      a(i, j) = select(isOther, upper, lower);
    }
  }
}

/// Swaps each row from `top` on with the one that `pivots` names.
static Tensor swapRows(Tensor a, const Operand &top, Tensor pivots) {
  return loop(0, pivots.columns(), 1, a, [&](Tensor k, Tensor a) {
    Tensor row = k + top, other = pivots.at(0, k);
    Tensor rising = a.row(other), sinking = a.row(row);
    return a.with(rising, row, 0).with(sinking, other, 0);
  });
}

static Factors factorSmall(Tensor matrix) {
  int64_t m = matrix.rows(), n = matrix.columns();
  Elements a(matrix), pivots(matrix.filled(matrix.index(0), 1, std::min(m, n)));
  for (int64_t k : llvm::seq(std::min(m, n))) {
    Tensor pivot = matrix.index(k), best = getWeight(a(k, k));
    for (int64_t i : llvm::seq(k + 1, m)) {
      Tensor weight = getWeight(a(i, k)), isBetter = weight > best;
      pivot = select(isBetter, i, pivot);
      best = select(isBetter, weight, best);
    }
    pivots(0, k) = pivot;
    swapRows(a, k, pivot);
    for (int64_t i : llvm::seq(k + 1, m)) {
      a(i, k) = divideByPivot(a(i, k), a(k, k));
      for (int64_t j : llvm::seq(k + 1, n))
        a(i, j) = a(i, j) - a(i, k) * a(k, j);
    }
  }
  return {a.assemble(), pivots.assemble()};
}

/// Factors a narrow panel whose diagonal starts at row `top`. It is held transposed, so that
/// vectors run down its columns.
static Factors factorByColumns(Tensor panel, Tensor top) {
  Tensors start = {panel.transpose(), panel.filled(panel.index(0), 1, panel.columns())};
  Tensors end = loop(0, panel.columns(), 1, start, [&](Tensor k, Tensors now) -> Tensors {
    Tensor a = now[0], row = top + k, column = a.row(k);
    Tensor weights = select(column.columnIndex() < row, -1, getWeight(column));
    Tensor pivot = findFirst(weights == largest(weights, 0));
    Tensor rising = a.column(pivot), sinking = a.column(row);
    a = a.with(rising, 0, row).with(sinking, 0, pivot);

    Tensor multipliers = divideByPivot(a.row(k), rising.at(k, 0));
    Tensor i = a.columnIndex(), j = a.rowIndex();
    Tensor updated = select(j == k, multipliers, a - rising * multipliers);
    return {select((i > row) & (j >= k), updated, a), now[1].with(pivot, 0, k)};
  });
  return {end[0].transpose(), end[1]};
}

/// Subtracts `l u` from the columns of `a` at `left`, from row `top` down.
static Tensor updateColumns(Tensor a, Tensor top, Tensor left, Tensor l, Tensor u) {
  constexpr int64_t kMinHeight = 64;
  int64_t height = std::min(a.rows(), std::max(kMinHeight, 2 * u.rows()));
  return loop(top, a.rows(), height, a, [&](Tensor first, Tensor a) {
    // The last tile moves up to fit, and leaves alone the rows that it then overlaps.
    Tensor i = min(first, a.rows() - height), tile = a.block(i, left, height, u.columns());
    Tensor updated = tile - product(l.row(i, height), u);
    return a.with(select(tile.rowIndex() >= first - i, updated, tile), i, left);
  });
}

/// Factors the first `steps` columns of a matrix whose diagonal starts at row `top`.
static Factors factorByPanels(Tensor matrix, Tensor top, int64_t steps, Levels levels) {
  if (levels.empty())
    return factorByColumns(matrix, top);
  int64_t size = levels.front();
  Tensors start = {matrix, matrix.filled(matrix.index(0), 1, steps)};
  Tensors end = loop(0, steps, size, start, [&](Tensor k, Tensors now) -> Tensors {
    Tensor row = top + k;
    Factors panel = factorByPanels(now[0].column(k, size), row, size, levels.drop_front());
    Tensor a = swapRows(now[0], row, panel.steps).with(panel.packed, 0, k);
    Triangle corner{{panel.packed.row(row, size)}, /*lower=*/true, /*unit=*/true};
    a = loop(k + size, a.columns(), size, a, [&](Tensor j, Tensor a) {
      Tensor u = solve(corner, a.block(row, j, size, size));
      return updateColumns(a.with(u, row, j), row + size, j, panel.packed, u);
    });
    return {a, now[1].with(panel.steps, 0, k)};
  });
  return {end[0], end[1]};
}

Factors factorLU(Tensor a) {
  int64_t steps = std::min(a.rows(), a.columns());
  if (a.isEmpty())
    return {a, a.filled(a.index(0), 1, steps)};
  if (isSmall(a))
    return factorSmall(a);
  auto levels = chooseLevels(a, steps);
  Factors lu = factorByPanels(padForPanels(a, levels), a.index(0), roundUp(steps, levels), levels);
  return {lu.packed.block(0, 0, a.rows(), a.columns()), lu.steps.column(0, steps)};
}

Tensor getPermutation(const Factors &lu) {
  Tensor order = lu.packed.filled(0, lu.packed.rows(), 1).rowIndex();
  if (lu.packed.isEmpty())
    return order.transpose();
  if (!isSmall(lu.packed))
    return swapRows(order, 0, lu.steps).transpose();
  Elements rows(order);
  for (int64_t k : llvm::seq(lu.steps.columns()))
    swapRows(rows, k, lu.steps.at(0, k));
  return rows.assemble().transpose();
}

} // namespace tenon::factor
