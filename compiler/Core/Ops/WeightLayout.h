#pragma once

#include "mlir/IR/Types.h"

#include <optional>

namespace tenon {

/// The constant right operand of a product of floats, seen as a matrix.
struct ProductWeight {
  /// The element types of the operand and of the product.
  mlir::Type operand, result;
  int64_t depth, columns;
};

/// The columns in each of the panels that `weight` is stored in. None leaves it as it is.
using WeightLayout = std::optional<int64_t> (*)(const ProductWeight &weight);

} // namespace tenon
