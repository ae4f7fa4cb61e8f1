#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace tenon {

/// Runs `work` to its end on a stack that is deep enough for any program within the nesting limit,
/// however small the caller's is.
llvm::Error runOnDeepStack(llvm::function_ref<llvm::Error()> work);

} // namespace tenon
