// The readers behind importModule. None of them verifies what it reads.
#pragma once

#include "Import/Import.h"

namespace tenon {

/// Appends the top-level operations of `source` to `block`.
mlir::LogicalResult readText(llvm::MemoryBufferRef source, mlir::Block &block,
                             mlir::MLIRContext &context);

/// As readText, for MLIR bytecode. A portable artifact comes out as StableHLO.
mlir::LogicalResult readBytecode(llvm::MemoryBufferRef source, mlir::Block &block,
                                 mlir::MLIRContext &context);

/// Fails unless every count in the bytecode's tables and operations fits the file, and its regions
/// keep to the nesting limit.
mlir::LogicalResult checkBytecodeLayout(llvm::StringRef content, mlir::Location loc);

/// Whether `content` starts like a FlatBuffer. Text never does.
bool looksLikeJaxExport(llvm::StringRef content);

struct JaxExport {
  std::unique_ptr<llvm::MemoryBuffer> artifact;
  CallingConvention convention;
};

mlir::FailureOr<JaxExport> readJaxExport(llvm::MemoryBufferRef source, mlir::Location loc);

/// Makes `@main` take exactly the arguments that callers pass.
mlir::LogicalResult applyCallingConvention(mlir::ModuleOp module,
                                           const CallingConvention &convention);

} // namespace tenon
