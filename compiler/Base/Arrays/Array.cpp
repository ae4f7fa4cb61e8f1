#include "Base/Arrays/Array.h"

#include "Base/Support/Limits.h"
#include "Base/Support/Memory.h"

#include "llvm/Support/CheckedArithmetic.h"

using namespace llvm;
using namespace tenon;

static const fltSemantics *findSemantics(tenon_element element) {
  static const std::pair<tenon_element, const fltSemantics &> floats[] = {
      {TENON_F4E2M1FN, APFloat::Float4E2M1FN()},
      {TENON_F6E2M3FN, APFloat::Float6E2M3FN()},
      {TENON_F6E3M2FN, APFloat::Float6E3M2FN()},
      {TENON_F8E3M4, APFloat::Float8E3M4()},
      {TENON_F8E4M3, APFloat::Float8E4M3()},
      {TENON_F8E4M3FN, APFloat::Float8E4M3FN()},
      {TENON_F8E4M3FNUZ, APFloat::Float8E4M3FNUZ()},
      {TENON_F8E4M3B11FNUZ, APFloat::Float8E4M3B11FNUZ()},
      {TENON_F8E5M2, APFloat::Float8E5M2()},
      {TENON_F8E5M2FNUZ, APFloat::Float8E5M2FNUZ()},
      {TENON_F8E8M0FNU, APFloat::Float8E8M0FNU()},
      {TENON_BF16, APFloat::BFloat()},
      {TENON_F16, APFloat::IEEEhalf()},
      {TENON_F32, APFloat::IEEEsingle()},
      {TENON_F64, APFloat::IEEEdouble()},
      {TENON_COMPLEX_F32, APFloat::IEEEsingle()},
      {TENON_COMPLEX_F64, APFloat::IEEEdouble()}};
  for (const auto &[candidate, semantics] : floats)
    if (candidate == element)
      return &semantics;
  return nullptr;
}

Format::Format(tenon_element element) : semantics(findSemantics(element)) {
  StringRef name = getElementName(element);
  if (semantics) {
    kind = name.starts_with("complex") ? Complex : Real;
    bits = APFloat::getSizeInBits(*semantics);
    return;
  }
  kind = element == TENON_BOOL ? Bool : name.starts_with("u") ? Unsigned : Signed;
  name.ltrim("ui").getAsInteger(10, bits);
}

Expected<size_t> Array::countBytes(tenon_element element, ArrayRef<int64_t> shape) {
  if (shape.size() > kMaxRank)
    return createStringError("this array has rank " + Twine(shape.size()) + "; the limit is " +
                             Twine(kMaxRank));
  std::optional<int64_t> bytes = getElementSize(element);
  for (int64_t extent : shape)
    bytes = bytes && extent ? checkedMul(*bytes, extent) : bytes;
  if (!bytes || *bytes > kMaxTensorBytes)
    return createStringError(formatType(element, shape) + " is too large; the limit is " +
                             Twine(kMaxTensorBytes) + " bytes");
  return is_contained(shape, 0) ? 0 : *bytes;
}

Expected<Array> Array::allocate(tenon_element element, ArrayRef<int64_t> shape) {
  Expected<size_t> bytes = countBytes(element, shape);
  if (!bytes)
    return bytes.takeError();
  std::string purpose = "a " + formatType(element, shape);
  if (Error error = checkMemory(*bytes, purpose))
    return error;
  Array array;
  array.element = element;
  array.shape.assign(shape);
  array.storage = WritableMemoryBuffer::getNewUninitMemBuffer(*bytes, "", Align(64));
  if (!array.storage)
    return makeMemoryError(*bytes, purpose);
  return array;
}

APInt Array::getPart(const Format &format, size_t index) const {
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes()[index * format.partBytes()], format.partBytes());
  return APInt(64, bits).trunc(format.bits);
}

void Array::setPart(const Format &format, size_t index, uint64_t bits) {
  std::memcpy(&bytes()[index * format.partBytes()], &bits, format.partBytes());
}

std::vector<Argument> tenon::viewArrays(ArrayRef<Array> arrays) {
  std::vector<Argument> views;
  for (const Array &array : arrays)
    views.push_back(array.view());
  return views;
}
