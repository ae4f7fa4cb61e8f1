#pragma once

#include "Arrays.h"

namespace tenon::python {

/// A library as a Python callable.
class Executable {
public:
  Executable(std::shared_ptr<Library> library, int32_t threads, nb::object callbacks = {});
  Executable(Executable &&) = default;

  const Library &getLibrary() const { return *library; }

  /// One array, or a tuple of them unless there is exactly one result.
  nb::object call(const nb::args &values);

  /// Empty if it depends on the shapes of the arguments.
  std::optional<size_t> getWorkspaceBytes() const;

  std::string describe() const;

  std::array<nb::handle, 1> getReferences() const { return {callbacks}; }

private:
  /// The lists of one call in progress, kept between calls so that they allocate nothing.
  struct Frame {
    std::vector<Argument> arguments;
    std::vector<nb::object> owners;
    std::vector<void *> results;
  };

  void viewArguments(const nb::args &values, Frame &frame) const;
  nb::object allocateResults(Frame &frame);

  std::shared_ptr<Library> library;
  nb::object callbacks;
  CallOptions options;
  bool hasStaticResults;
  // The GIL guards these.
  std::vector<ResultAllocator> allocators;
  std::vector<Frame> idleFrames;
};

} // namespace tenon::python
