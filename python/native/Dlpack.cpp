#include "Dlpack.h"

#include "llvm/Support/FormatVariadic.h"

using namespace tenon;
using namespace tenon::python;

/// The start of a DLManagedTensorVersioned. Another major version may lay out the rest otherwise.
struct DlpackVersion {
  uint32_t major, minor;
};

struct VersionedTensor {
  DlpackVersion version;
  void *context;
  void (*deleter)(VersionedTensor *);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

/// The minor version is the one that added the 8-bit floats.
constexpr DlpackVersion kVersion = {1, 1};
constexpr const char *kVersionedName = "dltensor_versioned";

static std::string describeOtherVersion(DlpackVersion found) {
  return llvm::formatv("has version {0}.{1} of DLPack, where Tenon reads version {2}", found.major,
                       found.minor, kVersion.major);
}

static nb::object askForCapsule(nb::handle producer) {
  nb::object method = producer.attr("__dlpack__");
  try {
    return method(nb::arg("max_version") = nb::make_tuple(kVersion.major, kVersion.minor));
  } catch (const nb::python_error &error) {
    // Producers from before version 1 lack the keyword.
    if (!error.matches(PyExc_TypeError))
      throw;
  }
  return method();
}

/// PyTorch refuses to export a pending conjugation, but drops a pending negation.
static bool isLazilyNegated(nb::handle producer) {
  return nb::hasattr(producer, "is_neg") && producer.attr("is_neg")().is(Py_True);
}

llvm::Expected<DlpackTensor> python::takeDlpackTensor(nb::handle producer) {
  nb::object capsule;
  try {
    capsule = askForCapsule(producer);
  } catch (const nb::python_error &error) {
    if (!error.matches(PyExc_Exception))
      throw;
    return llvm::createStringError(llvm::formatv("whose __dlpack__ raised {0}: {1}",
                                                 nb::inst_name(error.value()).c_str(),
                                                 nb::str(error.value()).c_str()));
  }
  if (isLazilyNegated(producer))
    return llvm::createStringError("whose negation DLPack would lose; call resolve_neg() on it");
  if (PyCapsule_IsValid(capsule.ptr(), kVersionedName)) {
    auto *found = static_cast<DlpackVersion *>(PyCapsule_GetPointer(capsule.ptr(), kVersionedName));
    if (found->major != kVersion.major)
      return llvm::createStringError("which " + describeOtherVersion(*found));
  } else if (!PyCapsule_IsValid(capsule.ptr(), "dltensor")) {
    return llvm::createStringError("whose __dlpack__ gave no unused capsule of a tensor");
  }
  DlpackTensor tensor;
  if (!nb::try_cast(capsule, tensor, /*convert=*/false))
    return llvm::createStringError("which is not in the CPU's memory");
  return tensor;
}

uintptr_t python::getDlpackAddress(nb::handle capsule) {
  bool isVersioned = PyCapsule_IsValid(capsule.ptr(), kVersionedName);
  void *managed = PyCapsule_GetPointer(capsule.ptr(), isVersioned ? kVersionedName : "dltensor");
  if (!managed)
    throw nb::python_error();
  auto *versioned = static_cast<VersionedTensor *>(managed);
  if (isVersioned && versioned->version.major != kVersion.major)
    throw Refusal{"the array " + describeOtherVersion(versioned->version)};
  auto *tensor = isVersioned ? &versioned->tensor : static_cast<nb::dlpack::dltensor *>(managed);
  return reinterpret_cast<uintptr_t>(tensor->data) + tensor->byte_offset;
}
