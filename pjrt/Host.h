// What the plug-in asks of the language that loads it: Python has handlers, callbacks and Ctrl-C to
// add.
#pragma once

#include "tenon/Compiler.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace tenon::pjrt {

/// The option of `PJRT_Client_Create` whose value is the address of a `Host`.
inline constexpr llvm::StringLiteral kHostOption = "tenon_host";

/// A compiled program.
class HostedLibrary {
public:
  using Call = llvm::function_ref<llvm::Error(const volatile int32_t *cancel)>;

  HostedLibrary(std::shared_ptr<Library> library, int32_t threads)
      : library(std::move(library)), threads(threads) {}
  virtual ~HostedLibrary() = default;

  /// Makes `call`, in which the program may reach `callbacks`. The error `operation_canceled` means
  /// that the host is about to raise an exception of its own, which PJRT must not get ahead of.
  virtual llvm::Error supervise(llvm::ArrayRef<void *> callbacks, Call call) const {
    return call(nullptr);
  }

  const std::shared_ptr<Library> library;
  const int32_t threads;
};

class Host {
public:
  struct Request {
    Module module;
    llvm::ArrayRef<Signature::Op> namedOps;
    size_t callbackCount, deviceCount;
  };

  virtual ~Host() = default;
  virtual llvm::Expected<std::unique_ptr<HostedLibrary>> compile(Request request) const = 0;
};

} // namespace tenon::pjrt
