// The number theory that planning and emitting Fourier transforms share.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"

#include <complex>

namespace tenon {

/// The prime factors of `number` up to `largest`, in ascending order and with repeats.
llvm::SmallVector<int64_t> getPrimeFactors(int64_t number, int64_t largest);

/// Whether `number` has no prime factor above `largest`.
bool isSmooth(int64_t number, int64_t largest);

/// exp(-2 pi i power / order). The roots on the axes are exact.
std::complex<double> getRootOfUnity(int64_t power, int64_t order);

/// `values`, rounded to the complex elements of `type`, or to its real ones with two for each.
mlir::DenseElementsAttr getComplexElements(mlir::RankedTensorType type,
                                           llvm::ArrayRef<std::complex<double>> values);

} // namespace tenon
