// Run-time extents. After the simplify phase each `?` is an expression in the call's extent
// symbols, kept as the tensor's encoding: tensor<?x64xf32, affine_map<()[s0] -> (s0, 64)>>.
// A static tensor has no encoding, so tensors have equal extents when their types say so.
#pragma once

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/BuiltinTypes.h"

namespace tenon {

/// Whether `type` is static or carries its extents.
bool hasKnownExtents(mlir::RankedTensorType type);

/// The extent of each dimension of a tensor type that has known extents.
llvm::SmallVector<mlir::AffineExpr> getExtents(mlir::Type type);

mlir::RankedTensorType getTensorType(llvm::ArrayRef<mlir::AffineExpr> extents, mlir::Type element);

/// The map from the symbols that `expressions` use to their values.
mlir::AffineMap getExtentMap(llvm::ArrayRef<mlir::AffineExpr> expressions);

/// The bytes that one element takes in memory. An element narrower than a byte takes a whole one.
int64_t getElementBytes(mlir::Type element);

mlir::AffineExpr getByteSize(mlir::Type tensor);

} // namespace tenon
