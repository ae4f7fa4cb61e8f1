// Which targets there are, and which kernel serves each.

#include "Lapack/Targets.h"

#include "Lapack/Kernels/Library.h"
#include "Shipped.h"

extern "C" const unsigned char tenon_lapack_archive[];
extern "C" const size_t tenon_lapack_archive_size;

using namespace mlir;
using namespace tenon;
using namespace tenon::lapack;

namespace {
struct Names {
  Routine routine;
  /// Without the letter of the element type. Kernels go by the real name.
  StringRef real, complex;
};
} // namespace

static constexpr Names kNames[] = {
    {Routine::Syevd, "syevd", "heevd"}, {Routine::Geev, "geev", "geev"},
    {Routine::Gees, "gees", "gees"},    {Routine::Gesdd, "gesdd", "gesdd"},
    {Routine::Gesvd, "gesvd", "gesvd"}, {Routine::Gehrd, "gehrd", "gehrd"},
    {Routine::Sytrd, "sytrd", "hetrd"}, {Routine::Geqp3, "geqp3", "geqp3"},
    {Routine::Gtsv, "gtsv", "gtsv"}};

static constexpr std::pair<XLA_FFI_DataType, char> kLetters[] = {{XLA_FFI_DataType_F32, 's'},
                                                                 {XLA_FFI_DataType_F64, 'd'},
                                                                 {XLA_FFI_DataType_C64, 'c'},
                                                                 {XLA_FFI_DataType_C128, 'z'}};

static char getLetter(XLA_FFI_DataType type) {
  return llvm::find_if(kLetters, [&](auto entry) { return entry.first == type; })->second;
}

static const Names &getNames(Routine routine) {
  return *llvm::find_if(kNames, [&](const Names &names) { return names.routine == routine; });
}

static std::string getFortranName(const Names &names, char letter) {
  return letter + (letter == 's' || letter == 'd' ? names.real : names.complex).str();
}

std::string lapack::getTargetName(Routine routine, XLA_FFI_DataType type) {
  return "lapack_" + getFortranName(getNames(routine), getLetter(type)) + "_ffi";
}

NativeKernel lapack::getKernel(Routine routine, XLA_FFI_DataType type) {
  NativeKernel::Object::Dependency library{lapack::kLibrary, {}};
  for (const Names &names : kNames)
    for (char letter : llvm::make_second_range(kLetters))
      library.functions.push_back(getFortranName(names, letter) + "_");
  StringRef code(reinterpret_cast<const char *>(tenon_lapack_archive), tenon_lapack_archive_size);
  StringRef name = routine == Routine::PerturbedGtsv ? "perturbedGtsv" : getNames(routine).real;
  return {NativeKernel::Object{
      code, ("tenon_lapack_" + Twine(getLetter(type)) + name).str(), {std::move(library)}}};
}

/// One target serves all four element types.
static LogicalResult lowerPerturbedSolve(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  std::optional<XLA_FFI_DataType> type = getMatrixType(op);
  if (!type)
    return rewriter.notifyMatchFailure(op, kExpectsMatrixType);
  return lowerCall(std::nullopt, Routine::PerturbedGtsv, *type, op, rewriter);
}

LogicalResult tenon::registerLapackHandlers(TargetRegistry &registry,
                                            std::optional<InstructionSet> instructions) {
  for (const Names &names : kNames)
    for (XLA_FFI_DataType type : llvm::make_first_range(kLetters))
      if (failed(
              registry.addLowering(getTargetName(names.routine, type),
                                   std::bind_front(lowerCall, instructions, names.routine, type))))
        return failure();
  return success(
      succeeded(registry.addLowering("tridiagonal_solve_perturbed_ffi", lowerPerturbedSolve)) &&
      succeeded(registry.addCustomCall("Eigh", rewriteEigh)));
}
