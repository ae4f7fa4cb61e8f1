#pragma once

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace tenon {

/// Adds `transform.tenon.collect_matching`, and the dialects that its body is written in.
void registerMatchingExtension(mlir::DialectRegistry &registry);

} // namespace tenon
