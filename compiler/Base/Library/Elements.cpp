#include "Base/Library/Elements.h"

#include "xla/ffi/api/c_api.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>

using namespace llvm;

namespace {
struct Element {
  tenon_element element;
  StringLiteral name;
  size_t size;
  StringLiteral cType;
  XLA_FFI_DataType ffiType;
};
} // namespace

static constexpr Element kElements[] = {
    {TENON_BOOL, "i1", 1, "uint8_t", XLA_FFI_DataType_PRED},
    {TENON_I2, "i2", 1, "uint8_t", XLA_FFI_DataType_S2},
    {TENON_I4, "i4", 1, "uint8_t", XLA_FFI_DataType_S4},
    {TENON_I8, "i8", 1, "int8_t", XLA_FFI_DataType_S8},
    {TENON_I16, "i16", 2, "int16_t", XLA_FFI_DataType_S16},
    {TENON_I32, "i32", 4, "int32_t", XLA_FFI_DataType_S32},
    {TENON_I64, "i64", 8, "int64_t", XLA_FFI_DataType_S64},
    {TENON_U2, "ui2", 1, "uint8_t", XLA_FFI_DataType_U2},
    {TENON_U4, "ui4", 1, "uint8_t", XLA_FFI_DataType_U4},
    {TENON_U8, "ui8", 1, "uint8_t", XLA_FFI_DataType_U8},
    {TENON_U16, "ui16", 2, "uint16_t", XLA_FFI_DataType_U16},
    {TENON_U32, "ui32", 4, "uint32_t", XLA_FFI_DataType_U32},
    {TENON_U64, "ui64", 8, "uint64_t", XLA_FFI_DataType_U64},
    {TENON_F4E2M1FN, "f4E2M1FN", 1, "uint8_t", XLA_FFI_DataType_F4E2M1FN},
    {TENON_F6E2M3FN, "f6E2M3FN", 1, "uint8_t", XLA_FFI_DataType_INVALID},
    {TENON_F6E3M2FN, "f6E3M2FN", 1, "uint8_t", XLA_FFI_DataType_INVALID},
    {TENON_F8E3M4, "f8E3M4", 1, "uint8_t", XLA_FFI_DataType_F8E3M4},
    {TENON_F8E4M3, "f8E4M3", 1, "uint8_t", XLA_FFI_DataType_F8E4M3},
    {TENON_F8E4M3FN, "f8E4M3FN", 1, "uint8_t", XLA_FFI_DataType_F8E4M3FN},
    {TENON_F8E4M3FNUZ, "f8E4M3FNUZ", 1, "uint8_t", XLA_FFI_DataType_F8E4M3FNUZ},
    {TENON_F8E4M3B11FNUZ, "f8E4M3B11FNUZ", 1, "uint8_t", XLA_FFI_DataType_F8E4M3B11FNUZ},
    {TENON_F8E5M2, "f8E5M2", 1, "uint8_t", XLA_FFI_DataType_F8E5M2},
    {TENON_F8E5M2FNUZ, "f8E5M2FNUZ", 1, "uint8_t", XLA_FFI_DataType_F8E5M2FNUZ},
    {TENON_F8E8M0FNU, "f8E8M0FNU", 1, "uint8_t", XLA_FFI_DataType_F8E8M0FNU},
    {TENON_BF16, "bf16", 2, "uint16_t", XLA_FFI_DataType_BF16},
    {TENON_F16, "f16", 2, "uint16_t", XLA_FFI_DataType_F16},
    {TENON_F32, "f32", 4, "float", XLA_FFI_DataType_F32},
    {TENON_F64, "f64", 8, "double", XLA_FFI_DataType_F64},
    {TENON_COMPLEX_F32, "complex<f32>", 8, "float", XLA_FFI_DataType_C64},
    {TENON_COMPLEX_F64, "complex<f64>", 16, "double", XLA_FFI_DataType_C128},
};
static_assert(std::ranges::all_of(kElements, [](const Element &entry) {
  return entry.element == &entry - kElements;
}));

StringRef tenon::getElementName(tenon_element element) { return kElements[element].name; }
size_t tenon::getElementSize(tenon_element element) { return kElements[element].size; }
StringRef tenon::getElementCType(tenon_element element) { return kElements[element].cType; }
int32_t tenon::getUnpackedFfiType(tenon_element element) { return kElements[element].ffiType; }

static bool isPackedByFfi(tenon_element element) {
  return is_contained({TENON_I2, TENON_I4, TENON_U2, TENON_U4, TENON_F4E2M1FN}, element);
}

int32_t tenon::getElementFfiType(tenon_element element) {
  return isPackedByFfi(element) ? XLA_FFI_DataType_INVALID : kElements[element].ffiType;
}

size_t tenon::getElementAlignment(tenon_element element) {
  bool isComplex = element == TENON_COMPLEX_F32 || element == TENON_COMPLEX_F64;
  return getElementSize(element) >> isComplex;
}

std::optional<tenon_element> tenon::parseElementName(StringRef name) {
  for (const Element &entry : kElements)
    if (entry.name == name)
      return entry.element;
  return std::nullopt;
}

std::optional<tenon_element> tenon::findUnpackedFfiElement(int32_t ffiType) {
  for (const Element &entry : kElements)
    if (entry.ffiType == ffiType && ffiType != XLA_FFI_DataType_INVALID)
      return entry.element;
  return std::nullopt;
}

std::optional<tenon_element> tenon::findFfiElement(int32_t ffiType) {
  std::optional<tenon_element> element = findUnpackedFfiElement(ffiType);
  return element && isPackedByFfi(*element) ? std::nullopt : element;
}

std::string tenon::formatType(tenon_element element, ArrayRef<int64_t> shape) {
  std::string text = "tensor<";
  for (int64_t extent : shape)
    text += (extent == TENON_DYNAMIC ? "?" : std::to_string(extent)) + "x";
  return text + getElementName(element).str() + ">";
}
