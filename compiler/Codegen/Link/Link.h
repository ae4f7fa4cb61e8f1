#pragma once

#include "Codegen/Processor.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBuffer.h"

#include <string>

namespace tenon {

struct Output;

struct LinkOptions {
  /// Whether LLVM's optimiser runs.
  bool optimize = true;
  /// An existing folder that gets each part's LLVM IR and assembly, or empty.
  std::string dumpFolder;
  /// What the library's messages call the program's file.
  std::string source;
  /// Is asked before each part of the code whether to go on, by one thread at a time. May be null.
  llvm::function_ref<bool()> mayGoOn;
  /// If not empty, the function's name in the library.
  std::string name;
};

/// Makes one library of programs that may each have an MLIR context of their own.
class LibraryBuilder {
public:
  /// For a shared library that `link` returns. `runtime` is what `Target::getLinkObjects` gives.
  LibraryBuilder(const Processor &target, llvm::ArrayRef<llvm::StringRef> runtime);
  /// For the files that `write` writes.
  LibraryBuilder(const Processor &target, llvm::ArrayRef<llvm::StringRef> runtime,
                 const Output &output);
  ~LibraryBuilder();

  /// Compiles what `addLowerToLLVMPasses` leaves, and takes it apart. The constants stay in its
  /// context, which must last until `copyConstants` or the end.
  mlir::LogicalResult add(mlir::ModuleOp module, const LinkOptions &options);
  llvm::Error copyConstants();

  /// Call one of these, once.
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> link();
  llvm::Error write(llvm::function_ref<bool()> mayGoOn = nullptr);

private:
  struct State;
  std::unique_ptr<State> state;
};

/// Makes a shared library of one program, and returns the file's bytes.
mlir::FailureOr<std::unique_ptr<llvm::MemoryBuffer>>
linkLibrary(mlir::ModuleOp module, const Processor &target, llvm::ArrayRef<llvm::StringRef> runtime,
            const LinkOptions &options = {});

} // namespace tenon
