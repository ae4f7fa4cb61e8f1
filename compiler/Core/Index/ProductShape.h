#pragma once

#include "Core/Index/Index.h"

#include "mlir/IR/Operation.h"

namespace tenon {

/// A `dot_general` seen as a batch of matrix products.
struct ProductShape {
  Index batch = 1;
  Index rows = 1;
  Index columns = 1;
  Index depth = 1;
};

/// Absent unless `op` is a `dot_general` whose operands are not empty.
std::optional<ProductShape> getProductShape(mlir::Operation *op, IndexContext &context);

} // namespace tenon
