#include "Arrays.h"

#include "Dlpack.h"

#include "Base/Support/AlignedMemory.h"
#include "Base/Support/Memory.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

using namespace tenon;
using namespace tenon::python;

namespace {

using Code = nb::dlpack::dtype_code;

struct Element {
  const char *numpyName;
  /// Empty where DLPack would pack several into a byte.
  std::optional<Code> dlpackCode;
  PyArray_Descr *dtype = nullptr;
};

/// In the order of tenon_element.
Element elements[] = {
    {"bool", Code::Bool},
    {"int2"},
    {"int4"},
    {"int8", Code::Int},
    {"int16", Code::Int},
    {"int32", Code::Int},
    {"int64", Code::Int},
    {"uint2"},
    {"uint4"},
    {"uint8", Code::UInt},
    {"uint16", Code::UInt},
    {"uint32", Code::UInt},
    {"uint64", Code::UInt},
    {"float4_e2m1fn"},
    {"float6_e2m3fn"},
    {"float6_e3m2fn"},
    {"float8_e3m4", Code::Float8_E3M4},
    {"float8_e4m3", Code::Float8_E4M3},
    {"float8_e4m3fn", Code::Float8_E4M3FN},
    {"float8_e4m3fnuz", Code::Float8_E4M3FNUZ},
    {"float8_e4m3b11fnuz", Code::Float8_E4M3B11FNUZ},
    {"float8_e5m2", Code::Float8_E5M2},
    {"float8_e5m2fnuz", Code::Float8_E5M2FNUZ},
    {"float8_e8m0fnu", Code::Float8_E8M0FNU},
    {"bfloat16", Code::Bfloat},
    {"float16", Code::Float},
    {"float32", Code::Float},
    {"float64", Code::Float},
    {"complex64", Code::Complex},
    {"complex128", Code::Complex},
};
static_assert(std::size(elements) == TENON_COMPLEX_F64 + 1);

/// From this size on, malloc may give freed memory back to the system.
constexpr size_t kLargeBytes = 64 << 10;
/// Of the capsule that holds a large result's memory.
constexpr const char *kBlockName = "tenon.result";

PyArrayObject *asArray(nb::handle value) { return reinterpret_cast<PyArrayObject *>(value.ptr()); }

/// An array over `data`, which `owner` keeps alive, or over memory of its own if `data` is null.
nb::object makeArray(PyArray_Descr *dtype, llvm::ArrayRef<int64_t> shape, const int64_t *strides,
                     void *data, nb::object owner) {
  Py_INCREF(reinterpret_cast<PyObject *>(dtype));
  nb::object array = own(PyArray_NewFromDescr(&PyArray_Type, dtype, shape.size(), shape.data(),
                                              strides, data, data ? NPY_ARRAY_WRITEABLE : 0, {}));
  if (data && PyArray_SetBaseObject(asArray(array), owner.release().ptr()) != 0)
    throw nb::python_error();
  return array;
}

/// NumPy's own import lacks the narrow floats.
llvm::Expected<nb::object> importDlpack(nb::handle value) {
  auto tensor = std::make_unique<DlpackTensor>();
  if (llvm::Error error = takeDlpackTensor(value).moveInto(*tensor))
    return error;
  for (const Element &element : elements) {
    int64_t size = PyDataType_ELSIZE(element.dtype);
    if (!element.dlpackCode ||
        tensor->dtype() != nb::dlpack::dtype{uint8_t(*element.dlpackCode), uint8_t(8 * size), 1})
      continue;
    llvm::SmallVector<int64_t> strides;
    for (size_t axis = 0; axis < tensor->ndim(); ++axis)
      strides.push_back(tensor->stride(axis) * size);
    DlpackTensor *kept = tensor.release();
    nb::capsule owner(kept, [](void *p) noexcept { delete static_cast<DlpackTensor *>(p); });
    return makeArray(element.dtype, {kept->shape_ptr(), kept->ndim()}, strides.data(),
                     const_cast<void *>(kept->data()), owner);
  }
  return llvm::createStringError("whose element type Tenon lacks");
}

bool hasMaskedElements(nb::handle array) {
  return !PyArray_CheckExact(array.ptr()) &&
         nb::cast<bool>(nb::module_::import_("numpy.ma").attr("is_masked")(array));
}

bool isFromJaxlib(nb::handle type) {
  // A type's name takes as long to read as a small call to run.
  static nb::handle known;
  if (!type.is(known) && llvm::StringRef(nb::type_name(type).c_str()).starts_with("jaxlib."))
    known = type.inc_ref();
  return type.is(known);
}

/// `value` as a NumPy array of any layout. An error says what it is, as "of type list".
llvm::Expected<nb::object> toNumpy(nb::handle value) {
  auto describe = [&](const llvm::Twine &rest) {
    return llvm::createStringError(llvm::Twine("of type ") + nb::inst_name(value).c_str() + rest);
  };
  if (PyArray_Check(value.ptr())) {
    if (hasMaskedElements(value))
      return describe(", whose mask would be ignored; fill the masked elements first");
    return nb::borrow(value);
  }
  if (PyArray_IsScalar(value.ptr(), Generic))
    return own(PyArray_FromScalar(value.ptr(), nullptr));
  if (!nb::hasattr(value, "__dlpack__"))
    return describe("");
  // JAX's arrays have both protocols, and this one is faster and has every type.
  if (isFromJaxlib(value.type()))
    return own(PyArray_FROM_O(value.ptr()));
  llvm::Expected<nb::object> imported = importDlpack(value);
  if (!imported)
    return describe(", " + toString(imported.takeError()));
  return imported;
}

bool isDense(nb::handle value) {
  return PyArray_CheckExact(value.ptr()) && PyArray_ISCARRAY_RO(asArray(value));
}

/// Whether the memory is the array's own, and not a file's or another object's.
bool ownsMemory(PyArrayObject *array) {
  PyObject *base = PyArray_BASE(array);
  if (!base)
    return PyArray_CHKFLAGS(array, NPY_ARRAY_OWNDATA);
  // As after `reshape`, the base may be one that nobody else can reach.
  return PyCapsule_IsValid(base, kBlockName) ||
         (PyArray_CheckExact(base) && Py_REFCNT(base) == 1 && ownsMemory(asArray(base)));
}

} // namespace

void python::initializeArrays() {
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
  nb::module_::import_("ml_dtypes");
  for (Element &element : elements)
    if (!PyArray_DescrConverter(nb::str(element.numpyName).ptr(), &element.dtype))
      throw nb::python_error();
}

std::optional<tenon_element> python::findElement(nb::handle dtype) {
  if (!PyArray_DescrCheck(dtype.ptr()))
    return std::nullopt;
  auto *given = reinterpret_cast<PyArray_Descr *>(dtype.ptr());
  // `long` and `long long` are distinct types of one kind and size.
  auto isSame = [&](PyArray_Descr *known) {
    return known->type_num == given->type_num ||
           (PyDataType_ISINTEGER(known) && PyDataType_ISINTEGER(given) &&
            PyArray_EquivTypenums(known->type_num, given->type_num));
  };
  for (auto [index, element] : llvm::enumerate(elements))
    if (isSame(element.dtype))
      return static_cast<tenon_element>(index);
  return std::nullopt;
}

nb::handle python::getDtype(tenon_element element) {
  return reinterpret_cast<PyObject *>(elements[element].dtype);
}

size_t python::countBytes(const Argument &array) {
  return getElementSize(array.element) * llvm::product_of(array.shape);
}

nb::object python::copyToNumpy(const Argument &array) {
  nb::object copy = makeArray(elements[array.element].dtype, array.shape, nullptr, nullptr, {});
  std::copy_n(static_cast<const char *>(array.data), countBytes(array),
              PyArray_BYTES(asArray(copy)));
  return copy;
}

Argument python::viewArgument(nb::handle value, size_t position, const tenon_type &type,
                              nb::object &owner) {
  auto refusal = [&](const llvm::Twine &found) {
    return Refusal{llvm::formatv("argument {0} is {1}; expected a NumPy or DLPack array of {2}",
                                 position, found.str(), formatType(type.element, getShape(type)))};
  };
  if (!isDense(value)) {
    if (llvm::Error error = toNumpy(value).moveInto(owner))
      throw refusal(toString(std::move(error)));
    if (!isDense(owner))
      owner = own(PyArray_FROM_OF(owner.ptr(), NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED));
    value = owner;
  }

  PyArrayObject *array = asArray(value);
  nb::handle dtype = reinterpret_cast<PyObject *>(PyArray_DESCR(array));
  std::optional<tenon_element> element =
      PyArray_DESCR(array) == elements[type.element].dtype ? type.element : findElement(dtype);
  if (!element)
    throw refusal(llvm::Twine("an array of ") + nb::str(dtype).c_str());
  return {*element, {PyArray_DIMS(array), size_t(PyArray_NDIM(array))}, PyArray_DATA(array)};
}

Weight python::viewWeight(std::string name, nb::handle value, bool isKept, nb::object &owner) {
  Weight weight{std::move(name)};
  nb::object given;
  if (llvm::Error error = toNumpy(value).moveInto(given)) {
    weight.foreignType = "an object " + toString(std::move(error));
    return weight;
  }
  nb::handle dtype = reinterpret_cast<PyObject *>(PyArray_DESCR(asArray(given)));
  std::optional<tenon_element> element = findElement(dtype);
  if (!element) {
    weight.foreignType = std::string("an array of ") + nb::str(dtype).c_str();
    return weight;
  }
  nb::object dense = own(PyArray_CheckFromAny(
      given.ptr(), nullptr, 0, 0,
      NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED | (isKept ? NPY_ARRAY_ENSURECOPY : 0), nullptr));
  // Nobody else can reshape this view.
  owner = own(PyArray_View(asArray(dense), nullptr, &PyArray_Type));
  PyArrayObject *array = asArray(owner);
  weight.value = {
      *element, {PyArray_DIMS(array), size_t(PyArray_NDIM(array))}, PyArray_DATA(array)};
  return weight;
}

bool python::isOwnerOf(nb::handle value, const void *data) {
  return PyArray_CheckExact(value.ptr()) && PyArray_ISWRITEABLE(asArray(value)) &&
         PyArray_DATA(asArray(value)) == data && ownsMemory(asArray(value));
}

llvm::SmallBitVector python::findOverlaps(llvm::ArrayRef<Argument> arrays) {
  auto begin = [&](size_t i) { return reinterpret_cast<uintptr_t>(arrays[i].data); };
  auto end = [&](size_t i) { return begin(i) + countBytes(arrays[i]); };
  auto order = llvm::to_vector<64>(llvm::seq(arrays.size()));
  llvm::sort(order, [&](size_t a, size_t b) { return begin(a) < begin(b); });
  llvm::SmallBitVector overlaps(arrays.size());
  std::optional<size_t> furthest;
  for (size_t i : order) {
    if (furthest && begin(i) < end(*furthest))
      overlaps.set(i).set(*furthest);
    if (!furthest || end(i) > end(*furthest))
      furthest = i;
  }
  return overlaps;
}

struct ResultAllocator::Block {
  explicit Block(size_t bytes) : bytes(bytes), data(allocateAligned(bytes)) {
    if (!data)
      check(makeMemoryError(bytes, "a result"));
  }
  Block(const Block &) = delete;
  ~Block() { free(data); }

  static void release(void *pointer) noexcept {
    std::unique_ptr<Block> block(static_cast<Block *>(pointer));
    if (auto spare = block->home.lock())
      *spare = std::move(block);
  }

  size_t bytes;
  void *data;
  std::weak_ptr<std::unique_ptr<Block>> home;
};

ResultAllocator::ResultAllocator() : spare(std::make_shared<std::unique_ptr<Block>>()) {}

size_t ResultAllocator::countFreshBytes(size_t bytes) const {
  return *spare && (*spare)->bytes == bytes ? 0 : bytes;
}

nb::object ResultAllocator::allocate(tenon_element element, llvm::ArrayRef<int64_t> shape,
                                     void *&data) {
  if (shape.size() > NPY_MAXDIMS)
    throw Refusal{llvm::formatv("a result has rank {0}, which NumPy cannot hold", shape.size())};
  PyArray_Descr *dtype = elements[element].dtype;
  size_t bytes = PyDataType_ELSIZE(dtype);
  for (int64_t extent : shape)
    bytes *= extent;
  if (bytes < kLargeBytes) {
    nb::object array = makeArray(dtype, shape, nullptr, nullptr, {});
    data = PyArray_DATA(asArray(array));
    return array;
  }

  std::unique_ptr<Block> block = std::move(*spare);
  if (!block || block->bytes != bytes)
    block = std::make_unique<Block>(bytes);
  block->home = spare;
  data = block->data;
  return makeArray(dtype, shape, nullptr, data,
                   nb::capsule(block.release(), kBlockName, Block::release));
}
