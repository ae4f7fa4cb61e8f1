#include "Core/Registry/Attributes.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;

/// A few bytes of text can ask for a splat of any size.
static constexpr int64_t kMaxSplatElements = 1 << 20;

XLA_FFI_DataType tenon::getFfiType(Type element) { return getFfiType(llvm::to_string(element)); }

XLA_FFI_DataType tenon::getFfiType(StringRef element) {
  return llvm::StringSwitch<XLA_FFI_DataType>(element.ltrim('s'))
      .Case("i1", XLA_FFI_DataType_PRED)
      .Case("i8", XLA_FFI_DataType_S8)
      .Case("i16", XLA_FFI_DataType_S16)
      .Case("i32", XLA_FFI_DataType_S32)
      .Case("i64", XLA_FFI_DataType_S64)
      .Case("ui8", XLA_FFI_DataType_U8)
      .Case("ui16", XLA_FFI_DataType_U16)
      .Case("ui32", XLA_FFI_DataType_U32)
      .Case("ui64", XLA_FFI_DataType_U64)
      .Case("f8E3M4", XLA_FFI_DataType_F8E3M4)
      .Case("f8E4M3", XLA_FFI_DataType_F8E4M3)
      .Case("f8E4M3FN", XLA_FFI_DataType_F8E4M3FN)
      .Case("f8E4M3FNUZ", XLA_FFI_DataType_F8E4M3FNUZ)
      .Case("f8E4M3B11FNUZ", XLA_FFI_DataType_F8E4M3B11FNUZ)
      .Case("f8E5M2", XLA_FFI_DataType_F8E5M2)
      .Case("f8E5M2FNUZ", XLA_FFI_DataType_F8E5M2FNUZ)
      .Case("f8E8M0FNU", XLA_FFI_DataType_F8E8M0FNU)
      .Case("bf16", XLA_FFI_DataType_BF16)
      .Case("f16", XLA_FFI_DataType_F16)
      .Case("f32", XLA_FFI_DataType_F32)
      .Case("f64", XLA_FFI_DataType_F64)
      .Case("complex<f32>", XLA_FFI_DataType_C64)
      .Case("complex<f64>", XLA_FFI_DataType_C128)
      .Case("none", XLA_FFI_DataType_TOKEN)
      .Default(XLA_FFI_DataType_INVALID);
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
