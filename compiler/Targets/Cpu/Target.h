#pragma once

#include "Targets/Target.h"

namespace tenon {

/// The names are those of `Processor::get`.
llvm::Expected<std::unique_ptr<Target>> createCpuTarget(llvm::StringRef cpu,
                                                        llvm::StringRef triple);

} // namespace tenon
