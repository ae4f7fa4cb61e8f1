#pragma once

#include "tenon/Profile.h"

#include "llvm/Support/Error.h"

namespace tenon {

/// Measures on the libraries' pool, in a fraction of a second.
llvm::Expected<Profile::Machine> measureMachineLimits(int32_t threads);

} // namespace tenon
