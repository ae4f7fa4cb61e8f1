#include "Polymorphic.h"

#include "Base/Library/Elements.h"
#include "Base/Support/Memory.h"

using namespace tenon;
using namespace tenon::python;

/// Each takes several of the 65,530 mappings that Linux allows a process.
constexpr size_t kMaxLibraries = 512;

Polymorphic::Polymorphic(nb::object module, nb::object compilation, Signature signature)
    : module(std::move(module)), compilation(std::move(compilation)),
      signature(std::move(signature)) {
  const auto &program = nb::cast<const Module &>(this->module);
  nb::cast<Compilation &>(this->compilation).keepInputs();
  nb::cast<Compilation &>(this->compilation).run([&](const CompileOptions &options) {
    return program.check(options);
  });
}

std::shared_ptr<CalledLibrary> Polymorphic::getLibrary(llvm::ArrayRef<Argument> arguments) {
  check(checkArguments(arguments, signature.arguments));
  Extents key;
  for (auto [argument, type] : llvm::zip_equal(arguments, signature.arguments))
    for (auto [found, declared] : llvm::zip_equal(argument.shape, getShape(type)))
      if (declared == TENON_DYNAMIC)
        key.push_back(found);
  std::shared_ptr<CalledLibrary> known = find(key);
  return known ? known : compileOnce(key, arguments);
}

std::shared_ptr<Library> Polymorphic::compileForEveryShape() {
  return compileOnce({}, std::nullopt)->library;
}

std::shared_ptr<CalledLibrary> Polymorphic::find(const Extents &key) {
  auto known = libraries.find(key);
  if (known == libraries.end())
    return nullptr;
  known->second.lastUse = ++useCount;
  return known->second.called;
}

/// Each library has its own copy of the weights, so together they get half of what could be free.
void Polymorphic::makeRoom() {
  uint64_t held = 0;
  for (const auto &[key, entry] : libraries)
    held += entry.bytes;
  uint64_t limit = isWorthChecking(held) ? held / 2 + getAvailableMemory() / 2 : held;
  while (libraries.size() >= kMaxLibraries || held > limit) {
    auto oldest = llvm::min_element(libraries, [](const auto &a, const auto &b) {
      return a.second.lastUse < b.second.lastUse;
    });
    held -= libraries.extract(oldest).mapped().bytes;
  }
}

std::shared_ptr<CalledLibrary>
Polymorphic::compileOnce(const Extents &key, std::optional<llvm::ArrayRef<Argument>> arguments) {
  const auto &program = nb::cast<const Module &>(module);
  ModuleInUse use(program);
  std::unique_lock turn(compiling, std::defer_lock);
  {
    nb::gil_scoped_release released;
    turn.lock();
  }
  if (std::shared_ptr<CalledLibrary> known = find(key))
    return known;
  makeRoom();
  std::shared_ptr<Library> library;
  nb::cast<Compilation &>(compilation).run([&](CompileOptions options) {
    options.arguments = arguments;
    return program.compile(options).moveInto(library);
  });
  uint64_t bytes = library->bytes().size();
  if (arguments)
    bytes += unwrap(library->prepare(*arguments)).workspaceBytes;
  Entry entry{std::make_shared<CalledLibrary>(CalledLibrary{library}), bytes, ++useCount};
  return (libraries[key] = entry).called;
}
