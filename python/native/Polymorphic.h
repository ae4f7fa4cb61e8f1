#pragma once

#include "Compilation.h"

#include "Base/Library/Cancellation.h"

#include <map>

namespace tenon::python {

struct CalledLibrary {
  std::shared_ptr<Library> library;
  /// A library keeps its workspace, so one of this size or less takes no more memory.
  size_t checkedWorkspace = 0;
  bool isCancellable = canBeCancelled(*library);
};

/// A program whose arguments have a `?`, and the libraries of it that were called last.
/// Everything here needs the GIL.
class Polymorphic {
public:
  /// Takes a Module and a Compilation, and throws the errors that show without shapes.
  Polymorphic(nb::object module, nb::object compilation, Signature signature);

  const Signature &getSignature() const { return signature; }
  nb::handle getCompilation() const { return compilation; }

  /// Compiles once for each list of shapes, however many threads ask.
  std::shared_ptr<CalledLibrary> getLibrary(llvm::ArrayRef<Argument> arguments);

  std::shared_ptr<Library> compileForEveryShape();

private:
  using Extents = llvm::SmallVector<int64_t, 16>;

  struct Entry {
    std::shared_ptr<CalledLibrary> called;
    /// The library's own, and its workspace's.
    uint64_t bytes;
    uint64_t lastUse;
  };

  std::shared_ptr<CalledLibrary> find(const Extents &key);
  std::shared_ptr<CalledLibrary> compileOnce(const Extents &key,
                                             std::optional<llvm::ArrayRef<Argument>> arguments);
  void makeRoom();

  nb::object module, compilation;
  Signature signature;
  /// By the size of each `?`. The library for every shape has the empty key.
  std::map<Extents, Entry> libraries;
  uint64_t useCount = 0;
  /// Held while compiling, and never waited for with the GIL.
  std::mutex compiling;
};

} // namespace tenon::python
