// The handlers that come with Tenon. They are asked after the user's have declined.
#pragma once

#include "tenon/TargetRegistry.h"

#include <optional>

namespace tenon {

/// Those that the kernels of dense linear algebra are built for.
enum class InstructionSet { Avx2, Avx512, Neon };

/// Those that write StableHLO, and so serve every target. Fails if `registry` has one of their
/// keys.
mlir::LogicalResult registerPortableHandlers(TargetRegistry &registry);
/// The same for those that call code on the CPU. Without `instructions`, factorizations are left to
/// the portable handlers.
mlir::LogicalResult registerCpuHandlers(TargetRegistry &registry,
                                        std::optional<InstructionSet> instructions = {});

// One for each folder.
mlir::LogicalResult registerAnnotationHandlers(TargetRegistry &registry);
mlir::LogicalResult registerCallbackHandlers(TargetRegistry &registry);
mlir::LogicalResult registerChloHandlers(TargetRegistry &registry);
mlir::LogicalResult registerCollectiveHandlers(TargetRegistry &registry);
mlir::LogicalResult registerFactorHandlers(TargetRegistry &registry,
                                           std::optional<InstructionSet> instructions);
mlir::LogicalResult registerLapackHandlers(TargetRegistry &registry,
                                           std::optional<InstructionSet> instructions);
mlir::LogicalResult registerSparseHandlers(TargetRegistry &registry);

} // namespace tenon
