// The rules for single ops that --tenon-refine-shapes applies.
#pragma once

#include "tenon/Dialect/StableHLO.h"

namespace tenon {

/// Checks `op` against the present types of its operands, without looking into its regions.
mlir::LogicalResult verifyAlone(mlir::Operation *op);

/// `declared` with the sizes that only `known` has. Reports at `op` a size that contradicts one of
/// `declared`, or passes its bound, and returns null.
mlir::Type refineType(mlir::Operation *op, mlir::Type declared, mlir::Type known);

/// Refines the type of each of `values` by that at the same position in `known`.
mlir::LogicalResult refineTypes(mlir::Operation *op, mlir::ValueRange values,
                                mlir::TypeRange known);

/// Checks `op`, and gives its results the sizes that follow from its operands. A custom call loses
/// the operands that only held those sizes.
mlir::LogicalResult refineResults(mlir::Operation *op);

} // namespace tenon
