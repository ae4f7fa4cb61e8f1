#include "Executable.h"

#include "Callbacks.h"
#include "Interruption.h"
#include "RankCall.h"

#include "Base/Library/Elements.h"
#include "Base/Support/Memory.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tenon;
using namespace tenon::python;

static bool isStatic(const tenon_type &type) {
  return !llvm::is_contained(getShape(type), TENON_DYNAMIC);
}

static std::string formatTypes(llvm::ArrayRef<tenon_type> types) {
  auto format = [](const tenon_type &type) { return formatType(type.element, getShape(type)); };
  return "(" + llvm::join(llvm::map_range(types, format), ", ") + ")";
}

Executable::Executable(const std::shared_ptr<Library> &loaded, int32_t threads,
                       nb::object callbacks)
    : library(new CalledLibrary{loaded}), argumentTypes(loaded->arguments()),
      resultTypes(loaded->results()), callbacks(std::move(callbacks)), options{.threads = threads},
      allocators(resultTypes.size()) {}

Executable::Executable(std::unique_ptr<Polymorphic> checked, int32_t threads, nb::object callbacks)
    : program(std::move(checked)), argumentTypes(program->getSignature().arguments),
      resultTypes(program->getSignature().results), callbacks(std::move(callbacks)),
      options{.threads = threads}, allocators(resultTypes.size()) {}

void Executable::save(const std::filesystem::path &path) {
  std::shared_ptr<Library> saved = library ? getLibrary() : program->compileForEveryShape();
  nb::gil_scoped_release released;
  check(tenon::save(*saved, path.native()));
}

void Executable::viewArguments(const nb::args &values, Frame &frame) const {
  llvm::ArrayRef<tenon_type> types = argumentTypes;
  frame.arguments.resize(values.size());
  if (values.size() != types.size())
    check(checkArguments(frame.arguments, types));
  frame.owners.resize(values.size());
  for (size_t i = 0; i < types.size(); ++i)
    frame.arguments[i] = viewArgument(values[i], i, types[i], frame.owners[i]);
}

/// The results that take the memory of their donors.
static llvm::SmallBitVector findUpdatesInPlace(const Library &library, const nb::args &values,
                                               llvm::ArrayRef<Argument> arguments) {
  llvm::ArrayRef<int32_t> donors = library.donors();
  if (llvm::count(donors, -1) == donors.size())
    return {};
  llvm::SmallBitVector overlaps = findOverlaps(arguments), inPlace(donors.size());
  for (auto [i, donor] : llvm::enumerate(donors))
    inPlace[i] = donor >= 0 && !overlaps[donor] && isOwnerOf(values[donor], arguments[donor].data);
  return inPlace;
}

nb::object Executable::allocateResults(CalledLibrary &called, const nb::args &values,
                                       Frame &frame) {
  const Library &chosen = *called.library;
  llvm::ArrayRef<tenon_type> types = chosen.results();
  bool hasStaticResults = llvm::all_of(types, isStatic);
  CallSizes sizes;
  if (!hasStaticResults)
    sizes = unwrap(chosen.prepare(frame.arguments, options));
  frame.results.resize(types.size());
  auto describe = [&](size_t i) -> Argument {
    return {types[i].element, hasStaticResults ? getShape(types[i]) : sizes.resultShapes[i]};
  };
  llvm::SmallBitVector inPlace = findUpdatesInPlace(chosen, values, frame.arguments);
  auto isInPlace = [&](size_t i) { return !inPlace.empty() && inPlace[i]; };
  uint64_t fresh = 0;
  for (size_t i = 0; i < types.size(); ++i)
    if (!isInPlace(i))
      fresh = llvm::SaturatingAdd(fresh, allocators[i].countFreshBytes(countBytes(describe(i))));
  if (isWorthChecking(fresh)) {
    size_t workspace = unwrap(chosen.prepare(frame.arguments, options)).workspaceBytes;
    size_t &kept = called.checkedWorkspace;
    check(checkMemoryForCall(fresh, workspace > kept ? workspace : 0));
    kept = std::max(kept, workspace);
  }
  auto allocate = [&](size_t i) {
    if (!isInPlace(i))
      return allocators[i].allocate(types[i].element, describe(i).shape, frame.results[i]);
    int32_t donor = chosen.donors()[i];
    frame.results[i] = const_cast<void *>(frame.arguments[donor].data);
    return nb::borrow(values[donor]);
  };
  if (types.size() == 1)
    return allocate(0);
  nb::object tuple = own(PyTuple_New(types.size()));
  for (size_t i = 0; i < types.size(); ++i)
    PyTuple_SetItem(tuple.ptr(), i, allocate(i).release().ptr());
  return tuple;
}

nb::object Executable::call(const nb::args &values) {
  Frame frame;
  if (!idleFrames.empty()) {
    frame = std::move(idleFrames.back());
    idleFrames.pop_back();
  }
  RankCall rankCall(options);
  rankCall.begin(library ? library->library.get() : nullptr);
  viewArguments(values, frame);
  // Another thread's call may make the program drop this one.
  std::shared_ptr<CalledLibrary> called = library ? library : program->getLibrary(frame.arguments);
  const Library &chosen = *called->library;
  rankCall.begin(&chosen);
  nb::object results = allocateResults(*called, values, frame);
  {
    Interruptible interruptible(called->isCancellable, /*hasGil=*/true);
    CallOptions stoppable = options;
    stoppable.cancel = interruptible.getFlag();
    nb::gil_scoped_release released;
    interruptible.run([&] {
      CallbackScope scope(callbacks);
      scope.check(chosen.call(frame.arguments, frame.results, stoppable));
    });
  }
  rankCall.succeed();
  frame.owners.clear();
  idleFrames.push_back(std::move(frame));
  return results;
}

std::optional<int64_t> Executable::getKernelCount() const {
  return library ? std::optional(getLibrary()->kernelCount()) : std::nullopt;
}

std::optional<size_t> Executable::getWorkspaceBytes() const {
  if (!llvm::all_of(argumentTypes, isStatic))
    return std::nullopt;
  std::vector<Argument> arguments;
  for (const tenon_type &type : argumentTypes)
    arguments.push_back({type.element, getShape(type)});
  return unwrap(getLibrary()->prepare(arguments, options)).workspaceBytes;
}

std::string Executable::describe() const {
  return llvm::formatv("<tenon.Executable {0} -> {1}>", formatTypes(argumentTypes),
                       formatTypes(resultTypes));
}
