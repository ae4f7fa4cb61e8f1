#pragma once

#include "Request.h"
#include "tenon/Compiler.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <mutex>

namespace tenon {

class LibraryBuilder;
struct PipelineRequest;

/// A library that has not been loaded, and may be for another machine.
struct LinkedProgram {
  std::unique_ptr<llvm::MemoryBuffer> bytes;
  std::vector<NativeKernel> kernels;
};

/// A user's program, in an MLIR context of its own.
class ProgramContext {
  std::unique_ptr<mlir::MLIRContext> ownedContext;
  std::mutex mutex;
  bool isOwn = false;

  /// Puts warnings into the report, if there is one, while it lives.
  mlir::ScopedDiagnosticHandler keepWarnings(DispatchReport *report);

  /// A context never frees an attribute, so weights are bound in one that does not last.
  llvm::Expected<std::unique_ptr<ProgramContext>> duplicate();

public:
  explicit ProgramContext(llvm::StringRef name);

  /// Of an export for several platforms, it keeps the code for `target`.
  llvm::Error read(llvm::MemoryBufferRef source, const CallingConvention &convention,
                   const Target &target);

  /// Reads bytecode that this process wrote, which may hold what rules made.
  llvm::Error readOwn(llvm::StringRef bytecode);

  /// Does what `Module::signature` promises.
  llvm::Expected<Signature> readSignature(const CompileOptions &options,
                                          std::optional<size_t> devices = std::nullopt);

  /// Does what `Module::check` promises.
  llvm::Error check(const CompileRequest &request);

  /// Compiles without loading. `onLowered` is as in `compileToLibrary`.
  llvm::Expected<LinkedProgram>
  link(const CompileRequest &request, bool keepProgram,
       llvm::function_ref<mlir::LogicalResult(mlir::ModuleOp)> onLowered = nullptr);

  static llvm::Expected<std::shared_ptr<Library>> load(const LinkedProgram &linked);

  /// Goes past the cache.
  llvm::Expected<std::shared_ptr<Library>> compileAfresh(const CompileRequest &request,
                                                         bool keepProgram);

  /// Makes the program a function of a library, and uses it up.
  llvm::Error compileInto(LibraryBuilder &builder, llvm::StringRef function,
                          const CompileRequest &request);

  /// Runs `work` on the program or a copy of it, as `run` does.
  llvm::Error runPipeline(
      const CompileRequest &request, bool keepProgram,
      llvm::function_ref<mlir::LogicalResult(mlir::ModuleOp, const PipelineRequest &)> work);

  /// Runs `work` alone in the context, and turns its first diagnostic into the error. If memory
  /// runs out, the context is given up, and every later call fails too.
  llvm::Error run(llvm::function_ref<mlir::LogicalResult()> work);

  std::string name;
  mlir::MLIRContext &context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// What is printed in place of `module`, if import has translated ops of other dialects.
  mlir::OwningOpRef<mlir::ModuleOp> untranslated;
};

} // namespace tenon
