#pragma once

#include "Arrays.h"
#include "Polymorphic.h"

namespace tenon::python {

/// A library, or a program that has one for each signature, as a Python callable.
class Executable {
public:
  Executable(const std::shared_ptr<Library> &library, int32_t threads, nb::object callbacks = {});
  Executable(std::unique_ptr<Polymorphic> program, int32_t threads, nb::object callbacks);
  Executable(Executable &&) = default;

  void save(const std::filesystem::path &path);

  /// One array, or a tuple of them unless there is exactly one result.
  nb::object call(const nb::args &values);

  /// These two are empty if they depend on the shapes of the arguments.
  std::optional<int64_t> getKernelCount() const;
  std::optional<size_t> getWorkspaceBytes() const;

  std::string describe() const;

  /// There must not be one for each signature.
  const std::shared_ptr<Library> &getLibrary() const { return library->library; }
  int32_t getThreads() const { return options.threads; }
  nb::handle getCallbacks() const { return callbacks; }

  std::array<nb::handle, 2> getReferences() const {
    return {callbacks, program ? program->getCompilation() : nb::handle()};
  }

private:
  /// The lists of one call in progress, kept between calls so that they allocate nothing.
  struct Frame {
    std::vector<Argument> arguments;
    std::vector<nb::object> owners;
    std::vector<void *> results;
  };

  void viewArguments(const nb::args &values, Frame &frame) const;
  nb::object allocateResults(CalledLibrary &called, const nb::args &values, Frame &frame);

  /// One of these two is null.
  std::shared_ptr<CalledLibrary> library;
  std::unique_ptr<Polymorphic> program;
  llvm::ArrayRef<tenon_type> argumentTypes, resultTypes;
  nb::object callbacks;
  CallOptions options;
  // The GIL guards these.
  std::vector<ResultAllocator> allocators;
  std::vector<Frame> idleFrames;
};

} // namespace tenon::python
