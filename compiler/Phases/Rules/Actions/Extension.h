#pragma once

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace tenon {

/// Adds `transform.tenon.to_composite`, `keep_unfused`, `set_tile_sizes` and `to_linalg`.
void registerActionsExtension(mlir::DialectRegistry &registry);

} // namespace tenon
