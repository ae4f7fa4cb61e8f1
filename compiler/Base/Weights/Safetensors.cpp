// The .safetensors format: the length of a JSON header, the header, then the tensors' elements,
// which are little-endian and row-major, and fill the rest of the file without gaps.
#include "Base/Weights/Tensors.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;
using namespace tenon;

namespace {

constexpr size_t kLengthBytes = 8;
/// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr int kMaxHeaderDepth = 64;

struct Entry {
  std::string name, dtype;
  std::vector<int64_t> shape;
  uint64_t begin = 0, end = 0;
};

/// None for a type that Tenon lacks, or that the format packs into less than a byte.
std::optional<tenon_element> findElement(StringRef dtype) {
  return StringSwitch<std::optional<tenon_element>>(dtype)
      .Case("BOOL", TENON_BOOL)
      .Case("I8", TENON_I8)
      .Case("I16", TENON_I16)
      .Case("I32", TENON_I32)
      .Case("I64", TENON_I64)
      .Case("U8", TENON_U8)
      .Case("U16", TENON_U16)
      .Case("U32", TENON_U32)
      .Case("U64", TENON_U64)
      .Case("F8_E4M3", TENON_F8E4M3FN)
      .Case("F8_E4M3FNUZ", TENON_F8E4M3FNUZ)
      .Case("F8_E5M2", TENON_F8E5M2)
      .Case("F8_E5M2FNUZ", TENON_F8E5M2FNUZ)
      .Case("F8_E8M0", TENON_F8E8M0FNU)
      .Case("BF16", TENON_BF16)
      .Case("F16", TENON_F16)
      .Case("F32", TENON_F32)
      .Case("F64", TENON_F64)
      .Case("C64", TENON_COMPLEX_F32)
      .Default(std::nullopt);
}

Error damaged(const Twine &why) {
  return createStringError("this .safetensors file is damaged: " + why);
}

Error cutShort(StringRef part, uint64_t needed, uint64_t found) {
  return createStringError(
      formatv("this .safetensors file is cut short: it has {0} of the {1} bytes of its {2}", found,
              needed, part));
}

/// Counts the keys of the outermost object. LLVM's parser keeps only the last of equal keys, and
/// has no limit on depth.
Expected<size_t> countKeys(StringRef header) {
  size_t keys = 0;
  int depth = 0;
  bool inString = false;
  for (size_t at = 0; at < header.size(); ++at) {
    char c = header[at];
    inString ^= c == '"';
    if (inString) {
      at += c == '\\';
      continue;
    }
    depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    keys += c == ':' && depth == 1;
    if (depth > kMaxHeaderDepth)
      return damaged("its header is nested too deeply");
  }
  return keys;
}

Expected<Entry> readEntry(StringRef name, const json::Value &value) {
  Entry entry{name.str()};
  std::vector<uint64_t> offsets;
  json::Path::Root root;
  json::ObjectMapper fields(value, root);
  if (!fields || !fields.map("dtype", entry.dtype) || !fields.map("shape", entry.shape) ||
      !fields.map("data_offsets", offsets) || offsets.size() != 2 || offsets[0] > offsets[1] ||
      any_of(entry.shape, [](int64_t extent) { return extent < 0; }))
    return damaged("'" + name + "' needs a dtype, a shape of sizes, and two data_offsets in order");
  entry.begin = offsets[0];
  entry.end = offsets[1];
  if (std::optional<tenon_element> element = findElement(entry.dtype)) {
    uint64_t bytes = getElementSize(*element);
    for (uint64_t extent : entry.shape)
      bytes = SaturatingMultiply(bytes, extent);
    if (bytes != entry.end - entry.begin)
      return damaged(formatv("'{0}' is {1}, but has {2} bytes", name,
                             formatType(*element, entry.shape), entry.end - entry.begin));
  }
  return entry;
}

/// In the order of their data.
Expected<std::vector<Entry>> readHeader(StringRef header) {
  Expected<size_t> keys = countKeys(header);
  if (!keys)
    return keys.takeError();
  Expected<json::Object> object = [&]() -> Expected<json::Object> {
    Expected<json::Value> value = json::parse(header);
    if (!value)
      return damaged("its header is not JSON: " + toString(value.takeError()));
    return std::move(*value->getAsObject());
  }();
  if (!object)
    return object.takeError();
  if (object->size() != *keys)
    return damaged("its header has a name twice");
  object->erase("__metadata__");
  std::vector<Entry> entries;
  for (const auto &[name, value] : *object)
    if (Error error = readEntry(name, value).moveInto(entries.emplace_back()))
      return error;
  sort(entries, [](const Entry &a, const Entry &b) {
    return std::tie(a.begin, a.end, a.name) < std::tie(b.begin, b.end, b.name);
  });
  return entries;
}

Error checkLayout(ArrayRef<Entry> entries, uint64_t dataBytes) {
  uint64_t end = 0;
  for (const Entry &entry : entries) {
    if (entry.begin != end)
      return damaged("'" + entry.name +
                     (entry.begin < end ? "' overlaps another tensor" : "' comes after a gap"));
    end = entry.end;
  }
  if (end > dataBytes)
    return cutShort("tensors", end, dataBytes);
  if (end < dataBytes)
    return damaged(formatv("its tensors end after {0} of {1} bytes", end, dataBytes));
  return Error::success();
}

} // namespace

bool tenon::isSafetensors(StringRef content) {
  // No length is near 2^56, and text has no such byte.
  return content.size() > kLengthBytes && content[kLengthBytes - 1] == 0 &&
         content.drop_front(kLengthBytes).ltrim(" \t\r\n").starts_with("{");
}

Expected<std::vector<NamedTensor>>
tenon::listSafetensors(const std::shared_ptr<MemoryBuffer> &file) {
  uint64_t length = support::endian::read64le(file->getBufferStart());
  StringRef rest = file->getBuffer().drop_front(kLengthBytes);
  if (length > kMaxHeaderBytes)
    return damaged(
        formatv("its header claims {0} bytes; the limit is {1}", length, kMaxHeaderBytes));
  if (length > rest.size())
    return cutShort("header", length, rest.size());
  Expected<std::vector<Entry>> entries = readHeader(rest.take_front(length));
  if (!entries)
    return entries.takeError();
  ArrayRef<char> data(rest.begin() + length, rest.end());
  if (Error error = checkLayout(*entries, data.size()))
    return error;

  std::vector<NamedTensor> tensors;
  for (const Entry &entry : *entries) {
    auto read = [file, data, entry](tenon_element) -> Expected<TensorData> {
      std::optional<tenon_element> element = findElement(entry.dtype);
      if (!element)
        return createStringError("it has the dtype " + entry.dtype + ", which Tenon cannot read");
      return TensorData{*element, to_vector(entry.shape),
                        data.slice(entry.begin, entry.end - entry.begin), file};
    };
    tensors.push_back({.name = entry.name, .read = read});
  }
  return tensors;
}
