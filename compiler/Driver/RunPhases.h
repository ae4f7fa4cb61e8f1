// Takes a program through the pipeline, with reports of progress and dumps on the way.
#pragma once

#include "Pipeline.h"

namespace tenon {

class LibraryBuilder;

/// Is shown the program after the last phase, before the linker takes it apart. May be null.
using OnLowered = llvm::function_ref<mlir::LogicalResult(mlir::ModuleOp)>;

/// Compiles verified StableHLO to the bytes of a shared library, using `module` up.
mlir::FailureOr<std::unique_ptr<llvm::MemoryBuffer>>
compileToLibrary(mlir::ModuleOp module, const PipelineRequest &request,
                 OnLowered onLowered = nullptr);

/// Adds the program to a library for the target's host instead. `name` is as in `LinkOptions`.
mlir::LogicalResult compileInto(LibraryBuilder &builder, llvm::StringRef name,
                                mlir::ModuleOp module, const PipelineRequest &request,
                                OnLowered onLowered = nullptr);

/// Reports what is wrong whatever the shapes of the arguments, as far as that shows without running
/// a handler. Uses `module` up.
mlir::LogicalResult checkProgram(mlir::ModuleOp module, const PipelineRequest &request);

} // namespace tenon
