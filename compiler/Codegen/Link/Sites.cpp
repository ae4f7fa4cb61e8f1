#include "Codegen/Link/Sites.h"

#include "Core/Mesh/Grid.h"
#include "Core/Ops/ConstantBytes.h"
#include "Core/Ops/Locations.h"
#include "Core/Registry/Attributes.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/KernelTable.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FileSystem.h"

#include <climits>

using namespace mlir;
using namespace tenon;

using Symbol = DataObject::Symbol;
using Pointer = DataObject::Pointer;

static_assert(NativeKernel::Address::kDataTypeId == TENON_DATA_TYPE_ID);

/// With its padding zeroed too, so that equal programs give equal files.
template <typename Record>
static void clear(Record &record) {
  std::memset(&record, 0, sizeof record);
}

static Symbol writeElements(DenseElementsAttr value, DataObject &data) {
  SmallVector<char> bytes;
  std::string held = copyBytes(value);
  for (int64_t copies = value.isSplat() ? value.size() : 1; copies > 0; --copies)
    llvm::append_range(bytes, held);
  return data.addRecords<char>(bytes);
}

static Symbol writeSpan(StringRef text, DataObject &data) {
  return data.addRecords<XLA_FFI_ByteSpan>(
      XLA_FFI_ByteSpan{nullptr, text.size()},
      {{offsetof(XLA_FFI_ByteSpan, ptr), data.addString(text)}});
}

static Symbol writeDictionary(DictionaryAttr dictionary, DataObject &data);

static std::pair<XLA_FFI_AttrType, Symbol> writeAttribute(Attribute value, DataObject &data) {
  if (auto text = dyn_cast<StringAttr>(value))
    return {XLA_FFI_AttrType_STRING, writeSpan(text, data)};
  if (auto dictionary = dyn_cast<DictionaryAttr>(value))
    return {XLA_FFI_AttrType_DICTIONARY, writeDictionary(dictionary, data)};
  if (auto elements = dyn_cast<DenseElementsAttr>(value)) {
    XLA_FFI_Array array;
    clear(array);
    array.dtype = getFfiType(elements.getElementType());
    array.size = elements.size();
    return {XLA_FFI_AttrType_ARRAY,
            data.addRecords<XLA_FFI_Array>(
                array, {{offsetof(XLA_FFI_Array, data), writeElements(elements, data)}})};
  }
  Type type = cast<TypedAttr>(value).getType();
  Symbol bytes =
      writeElements(DenseElementsAttr::get(RankedTensorType::get({}, type), value), data);
  XLA_FFI_Scalar scalar;
  clear(scalar);
  scalar.dtype = getFfiType(type);
  return {XLA_FFI_AttrType_SCALAR,
          data.addRecords<XLA_FFI_Scalar>(scalar, {{offsetof(XLA_FFI_Scalar, value), bytes}})};
}

/// MLIR keeps a dictionary sorted by name, as handlers require.
static Symbol writeDictionary(DictionaryAttr dictionary, DataObject &data) {
  SmallVector<XLA_FFI_AttrType> kinds;
  SmallVector<Symbol> names, values;
  for (NamedAttribute entry : dictionary) {
    names.push_back(writeSpan(entry.getName(), data));
    std::tie(kinds.emplace_back(), values.emplace_back()) = writeAttribute(entry.getValue(), data);
  }
  return data.addRecords<XLA_FFI_Attrs>(
      XLA_FFI_Attrs{XLA_FFI_Attrs_STRUCT_SIZE, nullptr, int64_t(dictionary.size())},
      {{offsetof(XLA_FFI_Attrs, types), data.addRecords<XLA_FFI_AttrType>(kinds)},
       {offsetof(XLA_FFI_Attrs, names), data.addPointers(names)},
       {offsetof(XLA_FFI_Attrs, attrs), data.addPointers(values)}});
}

LogicalResult SiteWriter::add(SiteOp site, StringRef source) {
  const NativeKernel *kernel = KernelTable::get(site.getContext()).find(site.getKernel());
  if (!kernel)
    return emitError(site.getLoc()) << site.getSubject() << " has no kernel in this context";
  records.push_back(
      {.kernel = {.binding = int64_t(site.getKernel())}, .partition_count = Grid(site).partitions});
  std::visit([&](const auto &typed) { addKernel(typed); }, kernel->source);
  Places places(site.getLoc(), source, /*keepFolders=*/false);
  point(offsetof(tenon_site, subject),
        data.addString(places.position + ": " + site.getSubject().str()));
  point(offsetof(tenon_site, origin), data.addString(places.getTrailer()));
  point(offsetof(tenon_site, attributes), writeDictionary(site.getConfig(), data));
  addSignature(site.getSignature());
  return success();
}

std::vector<NativeKernel::Object> SiteWriter::finish() {
  if (records.empty())
    return {};
  data.addRecords<tenon_site>(records, pointers, data.getSymbol("tenon_compiled_sites"));
  data.addRecords<int64_t>(int64_t(records.size()), {},
                           data.getSymbol("tenon_compiled_site_count"));
  return std::move(objects);
}

void SiteWriter::point(size_t offset, Symbol target) {
  pointers.push_back({(records.size() - 1) * sizeof(tenon_site) + offset, target});
}

void SiteWriter::addKernel(const NativeKernel::File &file) {
  records.back().kernel.kind = TENON_KERNEL_FILE;
  point(offsetof(tenon_site, kernel.name), data.addString(file.symbol));
  SmallString<128> path(file.path);
  if (StringRef(path).contains('/'))
    (void)llvm::sys::fs::make_absolute(path);
  // No file has a longer path, so loading it fails either way.
  point(offsetof(tenon_site, kernel.path), data.addKernelPath(path.substr(0, PATH_MAX - 1)));
}

void SiteWriter::addKernel(const NativeKernel::Address &address) {
  records.back().kernel.kind = TENON_KERNEL_ADDRESS;
  point(offsetof(tenon_site, kernel.name), data.addString(address.name));
  boundKernel = address.name;
}

void SiteWriter::addKernel(const NativeKernel::Object &object) {
  records.back().kernel.kind = TENON_KERNEL_LINKED;
  point(offsetof(tenon_site, kernel.linked), data.getSymbol(object.symbol));
  // Without code of its own, it is one of the runtime.
  if (!object.code.empty())
    objects.push_back(object);
}

void SiteWriter::addSignature(FunctionType signature) {
  records.back().argument_count = signature.getNumInputs();
  records.back().result_count = signature.getNumResults();
  SmallVector<tenon_buffer_type> types;
  SmallVector<int64_t> extents;
  for (Type type : llvm::concat<const Type>(signature.getInputs(), signature.getResults())) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    ArrayRef<int64_t> shape = tensor ? tensor.getShape() : ArrayRef<int64_t>();
    types.push_back(
        {int32_t(getUnpackedFfiType(getElementTypeOrSelf(type))), int32_t(shape.size())});
    for (int64_t size : shape)
      extents.push_back(ShapedType::isDynamic(size) ? TENON_DYNAMIC : size);
  }
  point(offsetof(tenon_site, types), data.addRecords<tenon_buffer_type>(types));
  point(offsetof(tenon_site, extents), data.addRecords<int64_t>(extents));
}
