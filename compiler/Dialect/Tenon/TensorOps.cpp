#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"

using namespace mlir;
using namespace tenon;

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType())
    return getInput();
  auto earlier = getInput().getDefiningOp<ReshapeOp>();
  if (!earlier)
    return {};
  getInputMutable().assign(earlier.getInput());
  return getResult();
}

LogicalResult ReshapeOp::verify() {
  RankedTensorType input = getInput().getType();
  // Equal symbolic sizes may be spelled differently.
  if (input.hasStaticShape() && getType().hasStaticShape() &&
      getByteSize(input) != getByteSize(getType()))
    return emitOpError("expected types of equal size in bytes, found ")
           << input << " and " << getType();
  return success();
}
