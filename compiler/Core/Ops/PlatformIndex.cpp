#include "Core/Ops/PlatformIndex.h"

#include "tenon/Dialect/StableHLO.h"
#include "tenon/JaxAttributes.h"

using namespace mlir;

namespace tenon {

bool takesPlatformIndex(func::FuncOp entry) {
  auto constant = entry.getNumArguments() != 0
                      ? entry.getArgAttrOfType<StringAttr>(0, kGlobalConstantAttrName)
                      : nullptr;
  return constant && constant == "_platform_index";
}

LogicalResult fixPlatformIndex(func::FuncOp entry, unsigned index) {
  auto type = entry.getNumArguments() ? dyn_cast<RankedTensorType>(entry.getArgumentTypes()[0])
                                      : RankedTensorType();
  if (!type || type.getRank() != 0 ||
      !(type.getElementType().isInteger(32) || type.getElementType().isInteger(64)))
    return emitError(entry.getLoc(), "an export for several platforms must first take a platform "
                                     "index, a tensor<i32> or tensor<i64>");
  if (index > INT32_MAX)
    return emitError(entry.getLoc()) << "the platform index " << index << " is too large";
  if (!SymbolTable::symbolKnownUseEmpty(entry, entry->getParentRegion()))
    return emitError(entry.getLoc(), "an export must not call its entry");

  entry.getContext()->loadDialect<stablehlo::StablehloDialect>();
  auto builder = OpBuilder::atBlockBegin(&entry.front());
  Attribute value = builder.getIntegerAttr(type.getElementType(), index);
  entry.getArgument(0).replaceAllUsesWith(
      stablehlo::ConstantOp::create(builder, entry.getLoc(), value));
  return entry.eraseArgument(0);
}

} // namespace tenon
