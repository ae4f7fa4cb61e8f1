// The readers behind importModule. None of them verifies what it reads.
#pragma once

#include "Phases/Import/Import.h"

namespace tenon {

/// A copy of the text `source`, in the form that MLIR's parser takes.
std::unique_ptr<llvm::MemoryBuffer> prepareText(llvm::MemoryBufferRef source);

/// Appends the top-level operations of `source` to `block`.
mlir::LogicalResult readText(llvm::MemoryBufferRef source, mlir::Block &block,
                             mlir::MLIRContext &context);

/// As readText, for MLIR bytecode. A portable artifact comes out as StableHLO.
mlir::LogicalResult readBytecode(llvm::MemoryBufferRef source, mlir::Block &block,
                                 mlir::MLIRContext &context);

struct Excess {
  size_t offset;
  std::string message;
};

/// The first place where `text` is past a limit, and so is unsafe to give to MLIR's parser.
std::optional<Excess> findExcess(llvm::StringRef text);

/// Whether MLIR can hold constants of `type`, and count their bits without overflow.
bool isDenseType(mlir::ShapedType type);

/// Fails at the first type or attribute that is too large to verify. Sets `hasUnknown` if there is
/// one of an unknown dialect.
mlir::LogicalResult checkLimits(mlir::Block &block, bool *hasUnknown = nullptr);

/// What a module holds that has yet to be rewritten.
struct ForeignForms {
  bool ops = false, manualRegions = false;
};

/// Finds the program among nested modules, and refuses the ops that have no meaning here.
mlir::FailureOr<ForeignForms> admitOps(mlir::ModuleOp module);

/// Turns the hints of unknown dialects into strings, which handlers can still read. Refuses those
/// that are part of a value's type, or of what an op computes.
mlir::LogicalResult quoteUnknownAttributes(mlir::ModuleOp module);

/// The refusal of a file that is of another known format, with the way to convert it.
std::optional<std::string> describeOtherFormat(llvm::StringRef content);
/// The same for an op.
std::string describeUnknownOp(llvm::StringRef name);

/// Whether `content` starts like a FlatBuffer. Text never does.
bool looksLikeJaxExport(llvm::StringRef content);

struct JaxExport {
  std::unique_ptr<llvm::MemoryBuffer> artifact;
  CallingConvention convention;
};

mlir::FailureOr<JaxExport> readJaxExport(llvm::MemoryBufferRef source, mlir::Location loc);

/// Makes `@main` take exactly the arguments that callers pass.
mlir::LogicalResult applyCallingConvention(mlir::ModuleOp module, llvm::StringRef platform,
                                           const CallingConvention &convention);

} // namespace tenon
