#pragma once

#include "mlir/IR/Operation.h"

namespace tenon {

/// What a `stablehlo.composite` and a `stablehlo.custom_call` have in common, for a handler that
/// treats them alike. It is valid until the op changes.
struct NamedOpView {
  explicit NamedOpView(mlir::Operation *op);

  llvm::StringRef name;
  /// None for a custom call.
  std::optional<int32_t> version;
  /// A composite's attributes, or a custom call's configuration.
  mlir::DictionaryAttr attributes;
  /// Without those that only carry JAX's platform, dimensions or result shapes.
  llvm::SmallVector<mlir::Value> operands;
  /// The types of those operands and of the results, with each tuple as its leaves, in order.
  llvm::SmallVector<mlir::Type> operandLeaves, resultLeaves;
};

} // namespace tenon
