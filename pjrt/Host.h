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
  using Compile = llvm::function_ref<llvm::Error(const CompileOptions &)>;

  HostedLibrary(std::shared_ptr<Library> library, int32_t threads)
      : library(std::move(library)), threads(threads) {}
  virtual ~HostedLibrary() = default;

  /// Makes `call`, in which the program may reach `callbacks`. The error `operation_canceled` means
  /// that the host is about to raise an exception of its own, which PJRT must not get ahead of.
  virtual llvm::Error supervise(llvm::ArrayRef<void *> callbacks, Call call) const {
    return call(nullptr);
  }

  /// Runs `work`, which compiles the program again, with the options that `library` was made with.
  virtual llvm::Error useOptions(Compile work) const { return work({}); }

  /// Hosts a library that such a compilation has made.
  virtual llvm::Expected<std::unique_ptr<HostedLibrary>>
  adopt(std::shared_ptr<Library> other) const {
    return std::make_unique<HostedLibrary>(std::move(other), threads);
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
    /// The `CompileOptionsProto` if the user has set any of XLA's options in it, or else empty.
    llvm::StringRef xlaOptions;
  };

  virtual ~Host() = default;
  virtual llvm::Expected<std::unique_ptr<HostedLibrary>> compile(Request request) const = 0;
};

} // namespace tenon::pjrt
