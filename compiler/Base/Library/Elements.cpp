#include "Base/Library/Elements.h"

#include <algorithm>

using namespace llvm;

namespace {
struct Element {
  tenon_element element;
  StringLiteral name;
  size_t size;
  StringLiteral cType;
};
} // namespace

static constexpr Element kElements[] = {
    {TENON_BOOL, "i1", 1, "uint8_t"},
    {TENON_I2, "i2", 1, "uint8_t"},
    {TENON_I4, "i4", 1, "uint8_t"},
    {TENON_I8, "i8", 1, "int8_t"},
    {TENON_I16, "i16", 2, "int16_t"},
    {TENON_I32, "i32", 4, "int32_t"},
    {TENON_I64, "i64", 8, "int64_t"},
    {TENON_U2, "ui2", 1, "uint8_t"},
    {TENON_U4, "ui4", 1, "uint8_t"},
    {TENON_U8, "ui8", 1, "uint8_t"},
    {TENON_U16, "ui16", 2, "uint16_t"},
    {TENON_U32, "ui32", 4, "uint32_t"},
    {TENON_U64, "ui64", 8, "uint64_t"},
    {TENON_F4E2M1FN, "f4E2M1FN", 1, "uint8_t"},
    {TENON_F6E2M3FN, "f6E2M3FN", 1, "uint8_t"},
    {TENON_F6E3M2FN, "f6E3M2FN", 1, "uint8_t"},
    {TENON_F8E3M4, "f8E3M4", 1, "uint8_t"},
    {TENON_F8E4M3, "f8E4M3", 1, "uint8_t"},
    {TENON_F8E4M3FN, "f8E4M3FN", 1, "uint8_t"},
    {TENON_F8E4M3FNUZ, "f8E4M3FNUZ", 1, "uint8_t"},
    {TENON_F8E4M3B11FNUZ, "f8E4M3B11FNUZ", 1, "uint8_t"},
    {TENON_F8E5M2, "f8E5M2", 1, "uint8_t"},
    {TENON_F8E5M2FNUZ, "f8E5M2FNUZ", 1, "uint8_t"},
    {TENON_F8E8M0FNU, "f8E8M0FNU", 1, "uint8_t"},
    {TENON_BF16, "bf16", 2, "uint16_t"},
    {TENON_F16, "f16", 2, "uint16_t"},
    {TENON_F32, "f32", 4, "float"},
    {TENON_F64, "f64", 8, "double"},
    {TENON_COMPLEX_F32, "complex<f32>", 8, "float"},
    {TENON_COMPLEX_F64, "complex<f64>", 16, "double"},
};
static_assert(std::ranges::all_of(kElements, [](const Element &entry) {
  return entry.element == &entry - kElements;
}));

StringRef tenon::getElementName(tenon_element element) { return kElements[element].name; }
size_t tenon::getElementSize(tenon_element element) { return kElements[element].size; }
StringRef tenon::getElementCType(tenon_element element) { return kElements[element].cType; }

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

std::string tenon::formatType(tenon_element element, ArrayRef<int64_t> shape) {
  std::string text = "tensor<";
  for (int64_t extent : shape)
    text += (extent == TENON_DYNAMIC ? "?" : std::to_string(extent)) + "x";
  return text + getElementName(element).str() + ">";
}
