#include "Phases/Rules/Sizes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace mlir::transform;
using namespace tenon;

static LogicalResult checkAtLeast(Operation *step, ArrayRef<int64_t> sizes, int64_t least) {
  for (int64_t size : sizes)
    if (ShapedType::isStatic(size) && size < least)
      return emitError(step->getLoc()) << step->getName().getStringRef() << " has the size " << size
                                       << "; expected " << least << " or more";
  return success();
}

FailureOr<int64_t> tenon::findMostTrips(linalg::LinalgOp op, unsigned loop) {
  Value operand;
  unsigned dim = 0;
  if (failed(op.mapIterationSpaceDimToOperandDim(loop, operand, dim)))
    return failure();
  return ValueBoundsConstraintSet::computeConstantBound(
      presburger::BoundType::UB, {operand, dim}, /*stopCondition=*/nullptr, /*closedUB=*/true);
}

/// Upstream compares a vector's size only with a static extent.
static LogicalResult checkCovers(VectorizeOp step, linalg::LinalgOp op) {
  for (auto [loop, size] : llvm::zip(llvm::seq(op.getNumLoops()), step.getStaticVectorSizes())) {
    FailureOr<int64_t> trips = findMostTrips(op, loop);
    if (ShapedType::isStatic(size) && succeeded(trips) && size < *trips)
      return emitError(step.getLoc())
             << "found the vector size " << size << " for loop " << loop << ", which makes up to "
             << *trips << " trips; tile it first";
  }
  return success();
}

/// Upstream would fuse the op that starts a sum into each of its parts.
static LogicalResult checkKeepsSums(FuseOp step, linalg::LinalgOp op) {
  for (auto [loop, size, kind] : llvm::zip(llvm::seq(op.getNumLoops()), step.getStaticTileSizes(),
                                           op.getIteratorTypesArray()))
    if (size != 0 && kind == utils::IteratorType::reduction &&
        size < findMostTrips(op, loop).value_or(INT64_MAX) &&
        llvm::any_of(
            op.getDpsInits(), [](Value start) { return start.getDefiningOp<TilingInterface>(); }))
      return emitError(step.getLoc()) << "found a tile size for loop " << loop
                                      << ", a sum that each tile would start again; "
                                      << "expected 0, and tile_using_for afterwards";
  return success();
}

LogicalResult tenon::checkSizes(Operation *step, TransformState &state) {
  auto vectorize = dyn_cast<VectorizeOp>(step);
  // Each attribute of these ops that lists integers is of sizes or of positions.
  if (isa<TileUsingForOp, TileUsingForallOp, TileReductionUsingForallOp, FuseOp, PackOp,
          VectorizeOp>(step))
    for (NamedAttribute attribute : step->getAttrDictionary())
      if (auto sizes = dyn_cast<DenseI64ArrayAttr>(attribute.getValue());
          sizes && failed(checkAtLeast(step, sizes, vectorize ? 1 : 0)))
        return failure();
  auto fuse = dyn_cast<FuseOp>(step);
  if (vectorize || fuse)
    for (Operation *target : state.getPayloadOps(step->getOperand(0)))
      if (auto op = dyn_cast<linalg::LinalgOp>(target);
          op && failed(fuse ? checkKeepsSums(fuse, op) : checkCovers(vectorize, op)))
        return failure();
  return success();
}
