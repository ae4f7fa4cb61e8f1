// Fourier transforms of a few points, in registers.
#pragma once

#include "Codegen/Kernel/KernelBuilder.h"
#include "Core/Scalar/Complex.h"

namespace tenon::fourier {

using scalar::Complex;
using scalar::Expr;
using Points = llvm::SmallVector<Complex, 8>;

/// `z * factor + sum` and `z * w`, with FMAs where the target has them.
Complex multiplyAdd(KernelBuilder &b, Complex z, Expr factor, Complex sum);
Complex multiply(KernelBuilder &b, Complex z, Complex w);

/// Frequencies k and p - k of a transform of odd length p. With w the k-th root of unity, `cosines`
/// sums `re(w^j) (x[j] + x[p - j])` and `sines` sums `im(w^j) (x[j] - x[p - j])`.
std::pair<Complex, Complex> joinMirrored(Complex cosines, Complex sines);

/// The forward transform of `points`, as straight code.
Points emitButterfly(KernelBuilder &b, llvm::ArrayRef<Complex> points);

} // namespace tenon::fourier
