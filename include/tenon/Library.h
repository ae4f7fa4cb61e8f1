#pragma once

#include "tenon/NativeKernel.h"
#include "tenon/runtime.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// The element as MLIR spells it: "i1", "ui8", "f32", "complex<f64>".
llvm::StringRef getElementName(tenon_element element);
std::optional<tenon_element> parseElementName(llvm::StringRef name);
size_t getElementSize(tenon_element element);
/// Its `XLA_FFI_DataType`, which is `INVALID` if that interface lacks it, or packs it into part of
/// a byte.
int32_t getElementFfiType(tenon_element element);
std::optional<tenon_element> findFfiElement(int32_t ffiType);

inline llvm::ArrayRef<int64_t> getShape(const tenon_type &type) {
  return {type.extents, static_cast<size_t>(type.rank)};
}

/// For example "tensor<3x64xf32>", with "?" for TENON_DYNAMIC.
std::string formatType(tenon_element element, llvm::ArrayRef<int64_t> shape);

/// A dense row-major array that the caller owns, aligned as its element requires.
struct Argument {
  tenon_element element;
  llvm::ArrayRef<int64_t> shape;
  const void *data = nullptr;
};

struct CallOptions {
  /// The most threads to use, the caller's included; 0 for as many as the process may use.
  int32_t threads = 0;
  /// Null, or a flag that any thread may raise, and must then leave raised, to stop the call.
  const volatile int32_t *cancel = nullptr;
  /// Null to run the program's devices as threads, or else the way to the other ranks of a job.
  const tenon_transport *transport = nullptr;
};

/// What a call with arguments of certain shapes needs. No result's size in bytes overflows.
struct CallSizes {
  std::vector<llvm::SmallVector<int64_t>> resultShapes;
  size_t workspaceBytes = 0;
};

struct LoadOptions {
  /// Empty for `main`, or the only function.
  std::string function;
  /// The path of the side file. By default it is in the folder of the library's file.
  std::string weights;
};

/// One function of a compiled library, which stays loaded until its last reference goes. Every
/// method may be called from several threads at once, and all libraries share one thread pool.
class Library {
public:
  /// Whether a file that starts with `bytes` is native code, and so for `load` to accept or refuse.
  static bool isLibrary(llvm::StringRef bytes);

  /// Whether a file's name says that it is a library: it ends in `.so`, `.so.1.2` or `.a`.
  static bool isLibraryName(llvm::StringRef path);

  /// Loads a private copy of the library, and of its side file.
  static llvm::Expected<std::shared_ptr<Library>> load(llvm::StringRef bytes,
                                                       const LoadOptions &options = {});
  static llvm::Expected<std::shared_ptr<Library>> loadFile(llvm::StringRef path,
                                                           const LoadOptions &options = {});
  /// The same for a file that has been read, and whose path is the buffer's identifier.
  static llvm::Expected<std::shared_ptr<Library>> loadFile(llvm::MemoryBufferRef file,
                                                           const LoadOptions &options = {});

  Library(const Library &) = delete;
  Library &operator=(const Library &) = delete;
  ~Library();

  /// The contents of the `.so` file.
  llvm::StringRef bytes() const;
  /// What `tenon_query` gives, which lists all the functions.
  const tenon_library &description() const;

  llvm::StringRef functionName() const;
  llvm::StringRef cpu() const;
  llvm::ArrayRef<tenon_type> arguments() const;
  /// Empty where the program gives none.
  llvm::ArrayRef<const char *> argumentNames() const;
  llvm::ArrayRef<tenon_type> results() const;
  /// For each result, the argument that is donated to it, or -1. `call` updates that argument in
  /// place if it is given as the result's buffer too.
  llvm::ArrayRef<int32_t> donors() const;
  int64_t kernelCount() const;
  int64_t deviceCount() const;
  /// The kernels in use that are addresses. With any, `bytes` can be loaded nowhere else.
  llvm::ArrayRef<NativeKernel::Address> boundKernels() const;

  /// Checks the arguments' count, elements and shapes. It does not look at their data.
  llvm::Expected<CallSizes> prepare(llvm::ArrayRef<Argument> arguments,
                                    const CallOptions &options = {}) const;

  /// Checks the arguments and runs the program. `results` are buffers of the shapes that `prepare`
  /// gives, which for a static type is the type's own. A repeated call allocates nothing.
  llvm::Error call(llvm::ArrayRef<Argument> arguments, llvm::ArrayRef<void *> results,
                   const CallOptions &options = {}) const;

private:
  friend class ProgramContext;
  /// `kernels` is the table that the library was compiled with.
  static llvm::Expected<std::shared_ptr<Library>> open(llvm::MemoryBufferRef file,
                                                       const LoadOptions &options,
                                                       llvm::ArrayRef<NativeKernel> kernels);

  struct State;
  explicit Library(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

/// How many threads a call uses by default: the processors that affinity and quotas allow.
int32_t getAvailableThreads();

} // namespace tenon
