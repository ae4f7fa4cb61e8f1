// Vectors of any element. MLIR has no vectors of complex numbers, so such a vector is an LLVM
// struct of the real parts and the imaginary parts, which LLVM takes apart into registers.
#pragma once

#include "mlir/IR/Builders.h"

namespace tenon {

bool isComplexVector(mlir::Type type);

/// The type of `width` scalars; at width 1, the scalar.
mlir::Type getVectorType(mlir::Type scalar, int64_t width);

/// The lanes of a vector; 1 for a scalar.
int64_t getWidth(mlir::Value value);

/// Repeats a scalar across `width` lanes. Vectors, and everything at width 1, stay as they are.
mlir::Value splatLanes(mlir::ImplicitLocOpBuilder &b, mlir::Value value, int64_t width);

/// The given lanes of `first` followed by `second`, as a scalar if there is one.
mlir::Value shuffleLanes(mlir::ImplicitLocOpBuilder &b, mlir::Value first, mlir::Value second,
                         llvm::ArrayRef<int64_t> lanes);

mlir::Value joinLanes(mlir::ImplicitLocOpBuilder &b, mlir::ValueRange scalars);

/// The operands have one width.
mlir::Value selectLanes(mlir::ImplicitLocOpBuilder &b, mlir::Value condition, mlir::Value onTrue,
                        mlir::Value onFalse);

} // namespace tenon
