// NumPy's .npy format: a magic string, a version, a Python dictionary, then the elements.

#include "Base/Arrays/NumpyFiles.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace tenon;

namespace {

constexpr StringLiteral kMagic = "\x93NUMPY";
/// To NumPy this starts a comment.
constexpr StringLiteral kNote = " # element: ";
/// NumPy reads no longer header either.
constexpr size_t kMaxHeaderBytes = 10000;

struct Header {
  /// Anything that `numpy.dtype` takes for a number, such as "<f4", "f" or "float32".
  StringRef dtype;
  /// What Tenon notes of a type that NumPy lacks.
  std::optional<tenon_element> noted;
  bool columnMajor = false;
  SmallVector<int64_t> shape;
  StringRef data;
};

bool isNumpysOwn(tenon_element element) {
  Format format(element);
  return element == TENON_BOOL || (format.semantics ? format.bits >= 16 && element != TENON_BF16 //
                                                    : format.bits >= 8);
}

/// The kind and size, such as "f4".
std::string getTypeCode(tenon_element element) {
  char kind = isNumpysOwn(element) ? Format(element).kind : 'V';
  return kind + std::to_string(getElementSize(element));
}

std::optional<StringRef> findField(StringRef dictionary, StringRef key, StringRef pattern) {
  SmallVector<StringRef> groups;
  if (Regex(("['\"]" + key + "['\"][[:space:]]*:[[:space:]]*" + pattern).str())
          .match(dictionary, &groups))
    return groups[1];
  return std::nullopt;
}

Expected<Header> readHeader(StringRef content) {
  DataExtractor file(content, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  DataExtractor::Cursor at(kMagic.size());
  uint8_t version = file.getU16(at);
  uint32_t length = version == 1 ? file.getU16(at) : file.getU32(at);
  StringRef dictionary = length <= kMaxHeaderBytes ? file.getBytes(at, length) : "";
  auto dtype = findField(dictionary, "descr", "[uU]?['\"]([^'\"]+)");
  auto order = findField(dictionary, "fortran_order", "(True|False)");
  auto shape = findField(dictionary, "shape", "\\(([^)]*)\\)");
  if (errorToBool(at.takeError()) || !isNpy(content) || version > 3 || !order || !shape)
    return createStringError("not an array in NumPy's format, or its header is damaged");
  if (!dtype)
    return createStringError("this array holds records; expected plain numbers");

  Header header{*dtype,
                parseElementName(dictionary.rsplit(kNote).second.trim()),
                *order == "True",
                {},
                content.drop_front(at.tell())};
  SmallVector<StringRef> extents;
  // Python 2 wrote an L after each.
  SplitString(*shape, extents, ", \t\r\nL");
  for (StringRef extent : extents)
    if (!to_integer(extent, header.shape.emplace_back(), 10) || header.shape.back() < 0)
      return createStringError("the shape (" + *shape + ") is not a list of sizes");
  return header;
}

/// The kind and size that `dtype` stands for on 64-bit Linux.
StringRef normalize(StringRef dtype) {
  static const StringMap<StringRef> aliases = {
      {"?", "b1"},       {"bool", "b1"},        {"b", "i1"},       {"int8", "i1"},
      {"byte", "i1"},    {"h", "i2"},           {"int16", "i2"},   {"short", "i2"},
      {"i", "i4"},       {"int32", "i4"},       {"intc", "i4"},    {"l", "i8"},
      {"q", "i8"},       {"int64", "i8"},       {"int", "i8"},     {"B", "u1"},
      {"uint8", "u1"},   {"ubyte", "u1"},       {"H", "u2"},       {"uint16", "u2"},
      {"ushort", "u2"},  {"I", "u4"},           {"uint32", "u4"},  {"uintc", "u4"},
      {"L", "u8"},       {"Q", "u8"},           {"uint64", "u8"},  {"uint", "u8"},
      {"e", "f2"},       {"float16", "f2"},     {"half", "f2"},    {"f", "f4"},
      {"float32", "f4"}, {"single", "f4"},      {"d", "f8"},       {"float64", "f8"},
      {"double", "f8"},  {"float", "f8"},       {"F", "c8"},       {"complex64", "c8"},
      {"D", "c16"},      {"complex128", "c16"}, {"complex", "c16"}};
  if (StringRef("<>|=").contains(dtype.front()))
    dtype = dtype.drop_front();
  return aliases.contains(dtype) ? aliases.lookup(dtype) : dtype;
}

Expected<tenon_element> findElement(const Header &header, std::optional<tenon_element> expected,
                                    std::string &doubt) {
  StringRef code = normalize(header.dtype);
  if (header.noted && code == getTypeCode(*header.noted))
    return *header.noted;
  // This is the one type of ml_dtypes that NumPy saves with a kind.
  if (code == "f1")
    return TENON_F8E5M2;
  if (code == "V1" && expected == TENON_F8E5M2)
    return createStringError(
        "this array has an 8-bit type that the file does not record; expected f8E5M2, "
        "which NumPy does record. If it is that, save it again as "
        "array.view(ml_dtypes.float8_e5m2)");
  if (expected && code == getTypeCode(*expected)) {
    if (code == "V1")
      doubt = formatv("NumPy has not recorded which 8-bit type this is; it is read as {0}",
                      getElementName(*expected));
    return *expected;
  }
  for (int index = TENON_BOOL; index <= TENON_COMPLEX_F64; ++index)
    if (auto element = tenon_element(index); isNumpysOwn(element) && code == getTypeCode(element))
      return element;
  return createStringError("this array has the dtype '" + header.dtype + "'; expected " +
                           (expected ? getElementName(*expected) : "numbers"));
}

/// Copies elements whose first index varies fastest.
void copyTransposed(StringRef from, Array &array) {
  size_t size = getElementSize(array.element), rank = array.shape.size();
  SmallVector<size_t> strides(rank, size), index(rank, 0);
  for (size_t axis = 1; axis < rank; ++axis)
    strides[axis] = strides[axis - 1] * array.shape[axis - 1];
  size_t offset = 0;
  for (char *to = array.bytes().begin(); to != array.bytes().end(); to += size) {
    std::memcpy(to, from.data() + offset, size);
    for (size_t axis = rank; axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < array.shape[axis])
        break;
      offset -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
}

void swapBytes(Array &array) {
  size_t size = Format(array.element).partBytes();
  for (char *part = array.bytes().begin(); part != array.bytes().end(); part += size)
    std::reverse(part, part + size);
}

} // namespace

bool tenon::isNpy(StringRef content) { return content.starts_with(kMagic); }

Expected<Array> tenon::readNpy(StringRef content, std::optional<tenon_element> expected,
                               std::string *doubt) {
  Expected<Header> header = readHeader(content);
  if (!header)
    return header.takeError();
  std::string unheard;
  Expected<tenon_element> element = findElement(*header, expected, doubt ? *doubt : unheard);
  if (!element)
    return element.takeError();
  Expected<size_t> bytes = Array::countBytes(*element, header->shape);
  if (!bytes)
    return bytes.takeError();
  // Like NumPy, this ignores whatever follows the array.
  if (header->data.size() < *bytes)
    return createStringError(formatv("found {0} bytes of data; expected {1} for {2}",
                                     header->data.size(), *bytes,
                                     formatType(*element, header->shape)));

  Expected<Array> array = Array::allocate(*element, header->shape);
  if (!array)
    return array;
  if (header->columnMajor)
    copyTransposed(header->data, *array);
  else
    copy(header->data.take_front(*bytes), array->bytes().begin());
  if (header->dtype.starts_with(">"))
    swapBytes(*array);
  if (*element == TENON_BOOL)
    for (char &byte : array->bytes())
      byte = byte != 0;
  return array;
}

std::string tenon::writeNpy(const Array &array) {
  std::string text = "{'descr': '<" + getTypeCode(array.element);
  text += "', 'fortran_order': False, 'shape': (";
  for (int64_t extent : array.shape)
    text += std::to_string(extent) + ", ";
  text += ")}";
  if (!isNumpysOwn(array.element))
    text += (kNote + getElementName(array.element)).str();
  // The elements start at a multiple of 64.
  size_t before = kMagic.size() + 4;
  text.resize(alignTo(before + text.size() + 1, 64) - before, ' ');
  text.back() = '\n';

  std::string file = kMagic.str();
  file += {1, 0, char(text.size()), char(text.size() >> 8)};
  file += text;
  file.append(array.bytes().data(), array.bytes().size());
  return file;
}
