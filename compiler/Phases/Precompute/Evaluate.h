#pragma once

#include "Phases/Precompute/Passes.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Value.h"

namespace tenon {

/// The bytes of a constant that a library can read where they lie; empty for any other value.
llvm::ArrayRef<char> getStoredBytes(mlir::Value value);

/// Whether what a library computes of this type can be made an attribute.
bool canEvaluate(mlir::Type tensor);

/// The contents of `values`, which follow from constants through core ops without control flow.
mlir::FailureOr<llvm::SmallVector<mlir::DenseElementsAttr>>
evaluate(llvm::ArrayRef<mlir::Value> values, HostCompiler compile);

} // namespace tenon
