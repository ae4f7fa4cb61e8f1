// The files that `--dump` writes.
#pragma once

#include "tenon/Options.h"

#include "mlir/IR/BuiltinOps.h"

namespace tenon {

/// Does `checkIsNoInput` and `checkReplaceable` for each file that dumping the program `source` may
/// write.
llvm::Error checkDumpFolder(const CompileOptions &options, llvm::StringRef source);

/// Writes the IR that the `number`th phase has left.
mlir::LogicalResult dumpPhase(mlir::ModuleOp module, llvm::StringRef folder, size_t number,
                              llvm::StringRef phase);

} // namespace tenon
