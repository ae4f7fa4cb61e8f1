// Triangular systems, by substitution. Multiplying by inverted blocks would be less accurate.
#include "Factor/Algorithms.h"

using namespace mlir;

namespace tenon::factor {

static Tensor solveSmall(const Triangle &a, Tensor b) {
  auto order = llvm::to_vector(llvm::seq(b.rows()));
  if (!a.lower)
    std::reverse(order.begin(), order.end());
  Tensors x(b.rows());
  for (auto [step, i] : llvm::enumerate(order)) {
    x[i] = b.row(i);
    for (int64_t j : ArrayRef(order).take_front(step))
      x[i] = x[i] - a.matrix.at(i, j) * x[j];
    if (!a.unit)
      x[i] = x[i] / a.matrix.at(i, i);
  }
  return concatenate(x, b.rank() - 2);
}

static Tensor solveBlocked(const Triangle &a, Tensor b, Levels levels) {
  if (levels.empty())
    return solveSmall(a, b);
  int64_t n = b.rows(), size = levels.front();
  return loop(0, n, size, b.zeros(), [&](Tensor done, Tensor x) {
    Tensor i = a.lower ? done : n - size - done;
    Tensor begin = a.lower ? i.index(0) : i + size, end = begin + done;
    Tensor rest = b.row(i, size);
    if (levels.size() == 1) {
      // One long product beats many tiny ones, though half of its terms are zeros.
      Tensor strip = a.matrix.block(i, 0, size, n), j = strip.columnIndex();
      rest = rest - product(select(a.lower ? j < end : j >= begin, strip, 0), x);
    } else {
      rest = loop(begin, end, size, rest, [&](Tensor j, Tensor rest) {
        return rest - product(a.matrix.block(i, j, size, size), x.row(j, size));
      });
    }
    Triangle corner{a.matrix.square(i, size), a.lower, a.unit};
    return x.with(solveBlocked(corner, rest, levels.drop_front()), i, 0);
  });
}

Tensor solve(const Triangle &a, Tensor b) {
  if (b.isEmpty())
    return b;
  if (isSmall(a.matrix.stored))
    return solveSmall(a, b);
  auto levels = chooseLevels(b, b.rows());
  // The padding goes where it is solved last, so that no true row depends on it.
  int64_t n = roundUp(b.rows(), levels);
  Triangle padded = a;
  padded.matrix.stored = a.matrix.stored.padTo(n, n, /*before=*/!a.lower);
  Tensor x = solveBlocked(padded, b.padTo(n, b.columns(), /*before=*/!a.lower), levels);
  return x.row(a.lower ? 0 : n - b.rows(), b.rows());
}

} // namespace tenon::factor
