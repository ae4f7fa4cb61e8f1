// Which devices an op joins.
#pragma once

#include "mlir/IR/Operation.h"

namespace tenon {

using Devices = llvm::SmallVector<int32_t>;
using Groups = llvm::SmallVector<Devices>;

/// The specification's process groups of a collective, or the source and target of each pair of a
/// `collective_permute`, `send` or `recv`. Reports ids that the module's grid lacks.
mlir::FailureOr<Groups> getGroups(mlir::Operation *op);

/// For each of `count` devices, its position in its group, or -1.
Devices getPositions(const Groups &groups, int64_t count);

/// The shape of the result that a collective makes of `shape` in groups of `size`.
llvm::SmallVector<int64_t> getResultShape(mlir::Operation *op, llvm::ArrayRef<int64_t> shape,
                                          int64_t size);

} // namespace tenon
