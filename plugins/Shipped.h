// The handlers that come with Tenon. They are asked after the user's have declined.
#pragma once

#include "tenon/TargetRegistry.h"

namespace tenon {

/// Those that write StableHLO, and so serve every target. Fails if `registry` has one of their
/// keys.
mlir::LogicalResult registerPortableHandlers(TargetRegistry &registry);
/// The same for those that call code on the CPU.
mlir::LogicalResult registerCpuHandlers(TargetRegistry &registry);

// One for each folder.
mlir::LogicalResult registerAnnotationHandlers(TargetRegistry &registry);
mlir::LogicalResult registerCallbackHandlers(TargetRegistry &registry);
mlir::LogicalResult registerChloHandlers(TargetRegistry &registry);
mlir::LogicalResult registerCollectiveHandlers(TargetRegistry &registry);
mlir::LogicalResult registerFactorHandlers(TargetRegistry &registry);
mlir::LogicalResult registerLapackHandlers(TargetRegistry &registry);
mlir::LogicalResult registerSparseHandlers(TargetRegistry &registry);

} // namespace tenon
