// How elements lie in memory. The layout is NumPy's and ml_dtypes': a sub-byte element takes the
// low bits of a byte, and any non-zero byte is true.
#pragma once

#include "mlir/IR/Builders.h"

namespace tenon {

/// The LLVM type that holds one `element` in memory: an integer of at least 8 bits, f32, f64, or
/// for a complex number a struct of two.
mlir::Type getStorageType(mlir::Type element);

/// Turns a scalar or vector of `getStorageType(element)` into one of `getScalarType(element)`.
mlir::Value fromStorage(mlir::ImplicitLocOpBuilder &b, mlir::Value stored, mlir::Type element);

/// The inverse of `fromStorage`.
mlir::Value toStorage(mlir::ImplicitLocOpBuilder &b, mlir::Value value, mlir::Type element);

/// Loads the scalar that is `offset` (an i64) elements past `pointer`, or the vector that starts
/// there if `width` is not 1. The address needs only the element's alignment.
mlir::Value emitLoad(mlir::ImplicitLocOpBuilder &b, mlir::Value pointer, mlir::Value offset,
                     mlir::Type element, int64_t width = 1);

/// Stores a scalar or a vector where `emitLoad` would find it.
void emitStore(mlir::ImplicitLocOpBuilder &b, mlir::Value value, mlir::Value pointer,
               mlir::Value offset, mlir::Type element);

} // namespace tenon
