#include "Dialect/Tenon/Extents.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

bool tenon::hasKnownExtents(RankedTensorType type) {
  return type.hasStaticShape() || isa_and_present<AffineMapAttr>(type.getEncoding());
}

SmallVector<AffineExpr> tenon::getExtents(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  if (tensor.hasStaticShape())
    return getAffineConstantExprs(tensor.getShape(), type.getContext());
  return llvm::to_vector(cast<AffineMapAttr>(tensor.getEncoding()).getValue().getResults());
}

RankedTensorType tenon::getTensorType(ArrayRef<AffineExpr> extents, Type element) {
  SmallVector<int64_t> shape = llvm::map_to_vector(extents, [](AffineExpr extent) {
    auto constant = dyn_cast<AffineConstantExpr>(extent);
    return constant ? constant.getValue() : ShapedType::kDynamic;
  });
  if (ShapedType::isStaticShape(shape))
    return RankedTensorType::get(shape, element);
  return RankedTensorType::get(shape, element, AffineMapAttr::get(getExtentMap(extents)));
}

AffineMap tenon::getExtentMap(ArrayRef<AffineExpr> expressions) {
  return AffineMap::inferFromExprList({expressions}, expressions.front().getContext()).front();
}

int64_t tenon::getElementBytes(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    return 2 * getElementBytes(complex.getElementType());
  return llvm::PowerOf2Ceil(llvm::divideCeil(element.getIntOrFloatBitWidth(), 8));
}

AffineExpr tenon::getByteSize(Type tensor) {
  AffineExpr bytes =
      getAffineConstantExpr(getElementBytes(getElementTypeOrSelf(tensor)), tensor.getContext());
  for (AffineExpr extent : getExtents(tensor))
    bytes = bytes * extent;
  return bytes;
}
