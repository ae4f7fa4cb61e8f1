#pragma once

#include "Core/Ops/Queries.h"

namespace tenon {

/// A dimension along which an op does the same at each position, and mixes none with another.
struct Axis {
  /// An operand that is the same at all the positions.
  static constexpr int64_t kAbsent = -1;

  bool operator==(const Axis &) const = default;

  /// The dimension of each operand.
  Dims operands;
  /// That of all the results.
  int64_t result;
};

/// The axis of the static `op` that is `dim` of its results.
std::optional<Axis> findAxis(mlir::Operation *op, int64_t dim);
/// The axis of the user that is `dim` of the used value.
std::optional<Axis> findAxis(mlir::OpOperand &use, int64_t dim);

/// Gives `value` another extent in `dim`.
void resize(mlir::Value value, int64_t dim, int64_t extent);
/// Makes `op` fit operands that have `extent` positions along `axis`.
void resize(mlir::Operation *op, const Axis &axis, int64_t extent);

} // namespace tenon
