#include "Core/Index/ProductShape.h"

#include "tenon/Dialect/StableHLO.h"

using namespace mlir;
using namespace tenon;

std::optional<ProductShape> tenon::getProductShape(Operation *op, IndexContext &context) {
  auto dot = dyn_cast<stablehlo::DotGeneralOp>(op);
  if (!dot)
    return std::nullopt;
  Indices lhs = context.shapeOf(dot.getLhs()), rhs = context.shapeOf(dot.getRhs());
  if (product(lhs) == 0 || product(rhs) == 0)
    return std::nullopt;

  auto numbers = dot.getDotDimensionNumbers();
  ProductShape shape;
  for (auto [dim, extent] : llvm::enumerate(lhs)) {
    Index &side = llvm::is_contained(numbers.getLhsBatchingDimensions(), dim)      ? shape.batch
                  : llvm::is_contained(numbers.getLhsContractingDimensions(), dim) ? shape.depth
                                                                                   : shape.rows;
    side = side * extent;
  }
  for (auto [dim, extent] : llvm::enumerate(rhs))
    if (!llvm::is_contained(numbers.getRhsBatchingDimensions(), dim) &&
        !llvm::is_contained(numbers.getRhsContractingDimensions(), dim))
      shape.columns = shape.columns * extent;
  return shape;
}
