// Tells the emitter when only the first places of a sort are read, as they are in a top-k.
#include "Core/Ops/Builder.h"
#include "Dialect/Tenon/Attributes.h"
#include "Phases/Simplify/Expand/Patterns.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// Null unless all users are slices.
static IntegerAttr countPlacesRead(SortOp op) {
  int64_t dim = op.getDimension() + (op.getDimension() < 0 ? getRank(op.getResult(0)) : 0);
  int64_t places = 1;
  for (Operation *user : op->getUsers()) {
    auto slice = dyn_cast<SliceOp>(user);
    if (!slice || ShapedType::isDynamic(slice.getLimitIndices()[dim]))
      return {};
    places = std::max(places, slice.getLimitIndices()[dim]);
  }
  return Builder(op).getI64IntegerAttr(places);
}

/// Whatever the program itself said is overwritten.
static LogicalResult notePlacesRead(SortOp op, PatternRewriter &rewriter) {
  Attribute places = countPlacesRead(op);
  if (op->getDiscardableAttr(kPlacesReadAttrName) == places)
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    op->removeDiscardableAttr(kPlacesReadAttrName);
    if (places)
      op->setDiscardableAttr(kPlacesReadAttrName, places);
  });
  return success();
}

void populatePartialSortPatterns(RewritePatternSet &patterns) { patterns.add(notePlacesRead); }

} // namespace tenon
