// For handlers that answer with a program in place of building ops.
#pragma once

#include "tenon/CallingConvention.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace tenon {

/// Reads any source that `Module::parse` does into a context that is in use, and keeps only the
/// entry function and what it needs.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
readProgram(llvm::MemoryBufferRef source, mlir::MLIRContext &context,
            const CallingConvention &convention = {});

/// Copies the symbols of `program`, which is from `readProgram`, into the module of `op`, and
/// replaces `op` with a call of the entry on `operands`. Tuples count as their leaves, and a `?`
/// fits any extent. If the types do not fit, it reports an error and changes nothing.
mlir::LogicalResult replaceWithProgram(mlir::Operation *op, mlir::ValueRange operands,
                                       mlir::ModuleOp program, mlir::PatternRewriter &rewriter);

} // namespace tenon
