// Divide and conquer on real tridiagonal and bidiagonal matrices. It works in whole vectors and
// matrix products, where each rotation of the QR iteration waits for the one before.
#pragma once

#include "Iterations.h"

namespace tenon::dense {

/// Makes the bands diagonal, in no order. The vectors must start as the identity. The matrix is
/// bidiagonal if `left` has data, and otherwise symmetric.
template <typename R>
void divideAndConquer(Task task, const Bands<R> &bands, Lines<R> left, Lines<R> right);

} // namespace tenon::dense
