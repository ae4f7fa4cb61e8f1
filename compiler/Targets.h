// The targets that there are.
#pragma once

#include "Targets/Target.h"

namespace tenon {

/// The target that `CompileOptions::cpu` and `CompileOptions::target` name.
llvm::Expected<std::unique_ptr<Target>> resolveTarget(llvm::StringRef cpu, llvm::StringRef triple);

/// This machine's CPU, for whatever runs without options.
std::unique_ptr<Target> createDefaultTarget();

/// The handlers that come with Tenon, in the order in which they are asked: those of `target`, and
/// then the portable ones.
std::vector<std::shared_ptr<const TargetRegistry>> getShippedHandlers(const Target &target);

} // namespace tenon
