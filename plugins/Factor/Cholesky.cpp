// Cholesky's factorization, as A = U^H U, which works along rows and so along memory.
//
// Column j of U depends only on the columns up to j of the upper triangle. Padding, a failed minor
// and whatever is below the diagonal therefore cannot reach the part that is kept.
#include "Factor/Algorithms.h"

using namespace mlir;

namespace tenon::factor {

static Tensor factorSmall(Tensor a) {
  Elements u(a);
  for (int64_t i : llvm::seq(a.rows())) {
    Tensor root;
    for (int64_t j : llvm::seq(i, a.rows())) {
      Tensor rest = u(i, j);
      for (int64_t k : llvm::seq(i))
        rest = rest - u(k, i).conj() * u(k, j);
      if (j == i)
        root = sqrt(rest.real());
      u(i, j) = j == i ? root.convert(a.element()) : rest / root;
    }
  }
  return u.assemble();
}

static Tensor solveAdjoint(Tensor u, Tensor b) {
  return solve({{u.conj(), /*transposed=*/true}, /*lower=*/true}, b);
}

/// Each strip of rows takes one product with all of U, whose later rows are still zeros.
static Tensor factorByStrips(Tensor a, int64_t size) {
  return loop(0, a.rows(), size, a.zeros(), [&](Tensor i, Tensor u) {
    Tensor strip = a.row(i, size) - product(u.column(i, size).adjoint(), u);
    Tensor corner = factorSmall(strip.column(i, size));
    return u.with(solveAdjoint(corner, strip), i, 0).with(corner, i, i);
  });
}

static Tensor factorByTiles(View a, int64_t size, int64_t leaf) {
  int64_t n = a.stored.rows();
  return loop(0, n, size, a.stored.zeros(), [&](Tensor i, Tensor u) {
    auto getRest = [&](Tensor u, Tensor j) {
      return loop(0, i, size, a.block(i, j, size, size), [&](Tensor k, Tensor rest) {
        return rest - product(u.block(k, i, size, size).adjoint(), u.block(k, j, size, size));
      });
    };
    Tensor corner = factorByStrips(getRest(u, i), leaf);
    return loop(i + size, n, size, u.with(corner, i, i), [&](Tensor j, Tensor u) {
      return u.with(solveAdjoint(corner, getRest(u, j)), i, j);
    });
  });
}

Tensor factorCholesky(Tensor a, bool lower) {
  if (a.isEmpty())
    return a;
  // The transpose of A = L L^H is U^H U with U = L^T, so nothing needs conjugating.
  auto flip = [&](Tensor matrix) { return lower ? matrix.transpose() : matrix; };
  if (isSmall(a))
    return flip(factorSmall(flip(a)));
  auto levels = chooseLevels(a, a.rows());
  Tensor padded = padForPanels(a, levels);
  Tensor u = levels.size() == 1 ? factorByStrips(flip(padded), levels[0])
                                : factorByTiles({padded, lower}, levels[0], levels[1]);
  Tensor i = a.rowIndex(), j = a.columnIndex();
  return select(lower ? i >= j : j >= i, flip(u.block(0, 0, a.rows(), a.rows())), a);
}

} // namespace tenon::factor
