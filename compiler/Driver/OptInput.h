// Lets tenon-opt read every format that Tenon does.
#pragma once

#include "mlir/IR/DialectRegistry.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tenon {

/// The file at `path` in a form that MLIR's own reader takes.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readOptInput(llvm::StringRef path,
                                                                 mlir::DialectRegistry &registry);

} // namespace tenon
