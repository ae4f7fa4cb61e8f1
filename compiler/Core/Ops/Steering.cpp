#include "Core/Ops/Steering.h"

using namespace mlir;
using namespace tenon;

LogicalResult TileSizes::verify(Attribute sizes, function_ref<InFlightDiagnostic()> emitError) {
  auto fields = dyn_cast_if_present<DictionaryAttr>(sizes);
  if (!fields || fields.empty())
    return emitError() << "expects a tile size for at least one of rows, columns and depth";
  for (NamedAttribute field : fields) {
    StringRef name = field.getName();
    auto size = dyn_cast<IntegerAttr>(field.getValue());
    if (!llvm::is_contained({"rows", "columns", "depth"}, name) || !size ||
        !size.getType().isSignlessInteger(64))
      return emitError() << "expects tile sizes for rows, columns and depth, but found " << fields;
    if (size.getInt() < 1 || size.getInt() > kMax)
      return emitError() << "expects a tile's " << name << " to be from 1 to " << kMax
                         << ", but found " << size.getInt();
    if (name == "columns" && size.getInt() % kColumnUnit != 0)
      return emitError() << "expects a tile's columns to be a multiple of " << kColumnUnit
                         << ", so that they fill whole vectors, but found " << size.getInt();
  }
  return success();
}

TileSizes TileSizes::of(Operation *op) {
  auto fields = dyn_cast_if_present<DictionaryAttr>(op->getDiscardableAttr(kTileSizesAttrName));
  auto get = [&](StringRef name) {
    auto size = fields ? fields.getAs<IntegerAttr>(name) : nullptr;
    return size ? size.getInt() : 0;
  };
  return {get("rows"), get("columns"), get("depth")};
}
