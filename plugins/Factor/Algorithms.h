// The factorizations, with LAPACK's conventions. The first argument may have a batch only if it
// `isSmall`.
#pragma once

#include "Factor/Blocks.h"

namespace tenon::factor {

/// One triangle of a view. The other is never read into a result.
struct Triangle {
  View matrix;
  bool lower;
  /// The diagonal is taken to be ones.
  bool unit = false;
};

/// The `x` of `a x = b`.
Tensor solve(const Triangle &a, Tensor b);

/// Replaces one triangle of a Hermitian matrix by its Cholesky factor. From the first minor that
/// is not positive definite, the factor's diagonal is zero or NaN.
Tensor factorCholesky(Tensor a, bool lower);

struct Factors {
  /// Two factors, one on each side of the diagonal.
  Tensor packed;
  /// For each step, the row that LU swapped in, counted from 0, or the `tau` of QR.
  Tensor steps;
};

Factors factorLU(Tensor a);
/// The order in which the swaps of `factorLU` leave the rows.
Tensor getPermutation(const Factors &lu);

Factors factorQR(Tensor a);
/// The first columns of Q, in the shape of the packed factors.
Tensor formQ(const Factors &qr);
/// `Q c`, or `Q^H c`.
Tensor multiplyByQ(const Factors &qr, Tensor c, bool adjoint);

} // namespace tenon::factor
