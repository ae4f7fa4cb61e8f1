#pragma once

#include "Dialect/Tenon/KernelTable.h"
#include "Dialect/Tenon/Tenon.h"

namespace tenon {

/// Builds a call of one of the runtime's own kernels. Its failure is reported as that of `subject`.
NativeCallOp callRuntime(mlir::OpBuilder &builder, mlir::Location loc, llvm::StringRef subject,
                         RuntimeKernel kernel, mlir::DictionaryAttr config,
                         mlir::ValueRange operands, mlir::TypeRange results, bool hasEffects);

} // namespace tenon
