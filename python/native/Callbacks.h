// JAX's host callbacks: custom calls that name a Python callable by its place in a list.
#pragma once

#include "Errors.h"

#include "tenon/Library.h"
#include "tenon/NativeKernel.h"

namespace tenon::python {

/// While it lives, the libraries that this thread calls find their callbacks in `callables`.
class CallbackScope {
public:
  /// The kernel owns no Python object, so that the garbage collector sees every reference.
  static NativeKernel makeKernel(llvm::StringRef target, size_t index);

  explicit CallbackScope(nb::handle callables);
  CallbackScope(const CallbackScope &) = delete;
  ~CallbackScope();

  /// Throws what a callback raised, if one did, and otherwise `error`.
  void check(llvm::Error error);

  struct Handler;

private:
  nb::handle callables;
  CallbackScope *outer;
  std::exception_ptr raised;
};

} // namespace tenon::python
