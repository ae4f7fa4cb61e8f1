#pragma once

#include "mlir/IR/DialectInterface.h"
#include "mlir/IR/PatternMatch.h"

namespace tenon::stablehlo {

/// Supplies the dialect's canonicalization patterns. They are written with the builder of `Core/`,
/// which attaches them, since a dialect cannot see that layer.
struct CanonicalizationInterface : mlir::DialectInterface::Base<CanonicalizationInterface> {
  explicit CanonicalizationInterface(mlir::Dialect *dialect) : Base(dialect) {}
  virtual void populate(mlir::RewritePatternSet &patterns) const = 0;

  bool isSuspended = false;
};

} // namespace tenon::stablehlo
