#pragma once

#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

namespace mlir::linalg {
class LinalgOp;
} // namespace mlir::linalg

namespace tenon {

mlir::FailureOr<int64_t> findMostTrips(mlir::linalg::LinalgOp op, unsigned loop);

/// Refuses the tile and vector sizes with which `step`, an op of upstream's that is about to run,
/// would silently leave elements out.
mlir::LogicalResult checkSizes(mlir::Operation *step, mlir::transform::TransformState &state);

} // namespace tenon
