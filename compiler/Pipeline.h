#pragma once

#include "Phases/Dispatch/Passes.h"
#include "Phases/Rules/Rules.h"
#include "Phases/Specialize/Passes.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectRegistry.h"
#include "llvm/Support/MemoryBuffer.h"

#include <string>

namespace tenon {

class LibraryBuilder;
struct Probes;

struct PipelineOptions {
  SpecializeOptions specialize;
  /// Off, nothing is simplified or fused, and all code is scalar.
  bool optimize = true;
  /// See `CompileOptions::inexactConvolutions`.
  bool inexactConvolutions = false;
  /// Empty for this machine's.
  std::string cpu;
  std::string triple;
  /// If not empty, gets the IR after each phase, and LLVM's IR and assembly.
  std::string dumpFolder;
  RulesOptions rules;
  DispatchOptions dispatch;
  /// If not null, the library is instrumented for a profiler, and this describes how.
  Probes *probes = nullptr;
  /// See `CompileOptions::onProgress`.
  std::function<bool(llvm::StringRef phase)> onProgress;
};

/// Compiles verified StableHLO to the bytes of a shared library, using `module` up.
mlir::FailureOr<std::unique_ptr<llvm::MemoryBuffer>>
compileToLibrary(mlir::ModuleOp module, const PipelineOptions &options);

/// Adds the program to a library instead, for that library's target. `name` is as in `LinkOptions`.
mlir::LogicalResult compileInto(LibraryBuilder &builder, llvm::StringRef name,
                                mlir::ModuleOp module, const PipelineOptions &options);

/// Reports what is wrong whatever the shapes of the arguments, as far as that shows without running
/// a handler. Uses `module` up.
mlir::LogicalResult checkProgram(mlir::ModuleOp module, const PipelineOptions &options);

/// Adds every dialect that a program may use or the pipeline may create.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes Tenon's passes available by name, and each phase as `--tenon-<phase>`.
void registerPasses();

} // namespace tenon
