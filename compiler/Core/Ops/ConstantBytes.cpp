#include "Core/Ops/ConstantBytes.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

ArrayRef<char> tenon::getRawBytes(ElementsAttr value) {
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value))
    return dense.getRawData();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return resource.getData();
  return {};
}

std::string tenon::copyBytes(DenseElementsAttr value) {
  if (!value.getElementType().isInteger(1))
    return {value.getRawData().begin(), value.getRawData().end()};
  if (value.isSplat())
    return std::string(1, value.getSplatValue<bool>());
  return {value.value_begin<bool>(), value.value_end<bool>()};
}

DenseElementsAttr tenon::getFromBytes(ShapedType type, ArrayRef<char> bytes) {
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(type, ArrayRef(SmallVector<bool>(bytes)));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}
