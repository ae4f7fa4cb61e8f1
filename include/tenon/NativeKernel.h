// Native kernels: functions that follow XLA's foreign function interface (xla/ffi/api/c_api.h),
// called in place of a custom call or a composite. docs/extend/kernels.md has the contract.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/LogicalResult.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace mlir {
class Operation;
class PatternRewriter;
} // namespace mlir

namespace tenon {

/// Where the code of an `XLA_FFI_Handler` is.
struct NativeKernel {
  /// A symbol of a shared library, which the compiled library opens when it is loaded.
  struct File {
    /// As `dlopen` takes it: with no slash, the system's search finds it.
    std::string path;
    /// The handler of the execute stage. `<symbol>_instantiate`, `<symbol>_prepare` and
    /// `<symbol>_initialize`, where the library has them, serve the other stages. It may also
    /// be the name under which the library registers a handler or a bundle.
    std::string symbol;
  };

  /// Handlers in this process. A library that uses one cannot be saved.
  struct Address {
    /// What messages call the kernel.
    std::string name;
    /// Each is an `XLA_FFI_Handler *`. Only `execute` is required.
    void *instantiate = nullptr;
    void *prepare = nullptr;
    void *initialize = nullptr;
    void *execute = nullptr;
    /// Lives as long as any library that uses the kernel. A handler gets this pointer by asking
    /// `XLA_FFI_ExecutionContext_Get` for the type `kDataTypeId`.
    std::shared_ptr<void> data;

    static constexpr int64_t kDataTypeId = -1;
  };

  /// Code that is linked into the compiled library.
  struct Object {
    struct Dependency {
      /// For example "liblapack.so.3", but neither libc nor libm.
      std::string soname;
      std::vector<std::string> functions;
    };

    /// A position-independent ELF object file, or an archive of them, of which only the members for
    /// the target's architecture are used. The bytes must outlast compilation. Kernels that give
    /// the same bytes share one copy.
    llvm::StringRef code;
    /// The handler of the execute stage.
    std::string symbol;
    /// What `code` may call besides the usual memory and mathematical functions of C. A compiled
    /// library needs only those that its own kernels use.
    std::vector<Dependency> dependencies;
  };

  std::variant<File, Address, Object> source;
};

/// A kernel, and the name of the ops that it is for.
struct NativeKernelSpec {
  /// Reads `NAME[@VERSION]=LIB.so:SYMBOL`. The path is made absolute, unless it is a bare name
  /// that the working directory lacks.
  static llvm::Expected<NativeKernelSpec> parse(llvm::StringRef text);

  std::string name;
  /// The version of the composite.
  std::optional<int32_t> version;
  NativeKernel kernel;
};

/// Replaces a `stablehlo.custom_call` or `stablehlo.composite` with a call of `kernel` that keeps
/// its effects, aliases, layouts and attributes. For an op that the interface cannot express, it
/// reports an error and changes nothing.
llvm::LogicalResult replaceWithNativeCall(mlir::Operation *op, const NativeKernel &kernel,
                                          mlir::PatternRewriter &rewriter);

} // namespace tenon
