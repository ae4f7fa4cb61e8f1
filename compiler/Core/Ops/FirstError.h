#pragma once

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Error.h"

namespace tenon {

/// While it lives, takes a context's diagnostics and keeps the first error as one message:
///
///   model.mlir:12:5: what was found and what was expected
///     from train.py:40 (jit(step)/dot_general)
class FirstError : mlir::ScopedDiagnosticHandler {
public:
  /// `source` is the name of the file that the program came from.
  FirstError(mlir::MLIRContext &context, llvm::StringRef source);

  llvm::Error take();

  /// The location for an error that is to start with `position`, which is not in the program.
  static mlir::Location locateAt(llvm::StringRef position, mlir::MLIRContext &context);

private:
  std::string source, message;
};

} // namespace tenon
