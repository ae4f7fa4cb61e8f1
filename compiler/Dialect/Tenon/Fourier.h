// The number theory that planning and emitting Fourier transforms share.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"

#include <complex>

namespace tenon {

/// The prime factors of `number` up to `largest`, in ascending order and with repeats.
llvm::SmallVector<int64_t> getPrimeFactors(int64_t number, int64_t largest);

/// Whether `number` has no prime factor above `largest`.
bool isSmooth(int64_t number, int64_t largest);

/// exp(-2 pi i power / order). The roots on the axes are exact. It is found sooner if it will be
/// rounded to a `part` of f32.
std::complex<double> getRootOfUnity(int64_t power, int64_t order, mlir::Type part = {});

// Bluestein's algorithm: 2 j k = j^2 + k^2 - (k - j)^2 makes a transform of `length` points a
// convolution, between two products with the chirp exp(-pi i j^2 / length).

/// The length of the transforms that compute this convolution. It has only small factors.
int64_t getChirpLength(int64_t length);
/// The transform of the filter, which is the chirp's conjugate on both sides of point 0.
std::vector<std::complex<double>> getChirpFilter(int64_t length);

/// `values`, rounded to the complex elements of `type`, or to its real ones with two for each.
mlir::DenseElementsAttr getComplexElements(mlir::RankedTensorType type,
                                           llvm::ArrayRef<std::complex<double>> values);

} // namespace tenon
