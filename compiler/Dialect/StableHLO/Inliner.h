#pragma once

#include "mlir/Transforms/InliningUtils.h"

namespace tenon::stablehlo {

/// Lets every op of a dialect be inlined, and anything be inlined into its regions.
struct PermissiveInliner : mlir::DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(mlir::Operation *, mlir::Operation *, bool) const final { return true; }
  bool isLegalToInline(mlir::Region *, mlir::Region *, bool, mlir::IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(mlir::Operation *, mlir::Region *, bool, mlir::IRMapping &) const final {
    return true;
  }
};

} // namespace tenon::stablehlo
