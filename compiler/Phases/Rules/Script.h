#pragma once

#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace tenon {

/// A verified rules file that is safe to interpret.
struct Script {
  /// Reports failure through diagnostics.
  static mlir::FailureOr<Script> read(llvm::MemoryBufferRef file, mlir::MLIRContext &context,
                                      bool isTrusted);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::transform::NamedSequenceOp entry;
};

} // namespace tenon
