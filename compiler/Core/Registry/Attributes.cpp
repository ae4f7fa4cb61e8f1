#include "Core/Registry/Attributes.h"

#include "Base/Library/Elements.h"
#include "tenon/ElementType.h"
#include "tenon/Library.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;

/// A few bytes of text can ask for a splat of any size.
static constexpr int64_t kMaxSplatElements = 1 << 20;

XLA_FFI_DataType tenon::getFfiType(Type element) {
  if (std::optional<tenon_element> known = findElement(element))
    return XLA_FFI_DataType(getElementFfiType(*known));
  return isa<NoneType>(element) ? XLA_FFI_DataType_TOKEN : XLA_FFI_DataType_INVALID;
}

XLA_FFI_DataType tenon::getUnpackedFfiType(Type element) {
  std::optional<tenon_element> known = findElement(element);
  return known ? XLA_FFI_DataType(getUnpackedFfiType(*known)) : getFfiType(element);
}

static bool isFfiType(Type element) {
  return tenon::getFfiType(element) != XLA_FFI_DataType_INVALID;
}

static bool isScalar(Attribute value) {
  return isa<IntegerAttr, FloatAttr>(value) && isFfiType(cast<TypedAttr>(value).getType());
}

/// A list of scalars of one type is an array.
static Attribute normalizeList(ArrayAttr list) {
  auto getType = [](Attribute value) { return cast<TypedAttr>(value).getType(); };
  if (!llvm::all_of(list, isScalar) || !llvm::all_equal(llvm::map_range(list, getType)))
    return {};
  Type element = list.empty() ? IntegerType::get(list.getContext(), 64) : getType(list[0]);
  return DenseElementsAttr::get(RankedTensorType::get(list.size(), element), list.getValue());
}

static Attribute normalizeLeaf(Attribute value) {
  if (isa<StringAttr>(value) || isScalar(value))
    return value;
  if (auto list = dyn_cast<ArrayAttr>(value))
    return normalizeList(list);
  if (auto array = dyn_cast<DenseArrayAttr>(value); array && isFfiType(array.getElementType())) {
    auto type = RankedTensorType::get(array.size(), array.getElementType());
    if (auto booleans = dyn_cast<DenseBoolArrayAttr>(value))
      return DenseElementsAttr::get(type, booleans.asArrayRef());
    return DenseElementsAttr::getFromRawBuffer(type, array.getRawData());
  }
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value);
  if (!dense || !isFfiType(dense.getElementType()) ||
      (dense.isSplat() && uint64_t(dense.size()) > kMaxSplatElements))
    return {};
  return dense;
}

DictionaryAttr tenon::normalizeConfig(DictionaryAttr config,
                                      function_ref<InFlightDiagnostic()> refuse) {
  SmallVector<NamedAttribute> entries;
  for (NamedAttribute entry : config) {
    auto nested = dyn_cast<DictionaryAttr>(entry.getValue());
    Attribute value = nested ? normalizeConfig(nested, refuse) : normalizeLeaf(entry.getValue());
    if (!value && !nested)
      refuse() << " has the attribute " << entry.getName().getValue() << " = " << entry.getValue()
               << "; a kernel takes numbers, strings, arrays of numbers and dictionaries";
    if (!value)
      return {};
    entries.emplace_back(entry.getName(), value);
  }
  return DictionaryAttr::getWithSorted(config.getContext(), entries);
}
