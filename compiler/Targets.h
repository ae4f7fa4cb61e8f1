// The targets that there are.
#pragma once

#include "Targets/Target.h"

namespace tenon {

/// The target that `CompileOptions::cpu` and `CompileOptions::target` name.
llvm::Expected<std::unique_ptr<Target>> resolveTarget(llvm::StringRef cpu, llvm::StringRef triple);

/// This machine's CPU, for whatever runs without options.
std::unique_ptr<Target> createDefaultTarget();

} // namespace tenon
