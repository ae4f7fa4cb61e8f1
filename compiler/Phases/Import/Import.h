// Reads every format of program into verified StableHLO.
#pragma once

#include "tenon/CallingConvention.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace tenon {

/// The dialects that a program may use. Give a context no others until it has read a file, since
/// nothing guards their parsers.
void registerProgramDialects(mlir::DialectRegistry &registry);

/// Whether `content` is anything but one of the binary formats.
bool isText(llvm::StringRef content);

/// Reads text, MLIR bytecode, a portable artifact or a serialized `jax.export.Exported`. Reports
/// failure through diagnostics. The result does not refer to `source`. Of an export for several
/// platforms, it keeps the code for `platform`. If ops of other dialects were translated,
/// `untranslated` gets the program as it was before.
mlir::OwningOpRef<mlir::ModuleOp>
importModule(llvm::MemoryBufferRef source, mlir::MLIRContext &context, llvm::StringRef platform,
             const CallingConvention &convention = {},
             mlir::OwningOpRef<mlir::ModuleOp> *untranslated = nullptr);

} // namespace tenon
