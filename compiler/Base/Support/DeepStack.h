#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace tenon {

/// Runs `work` to its end on a stack that is deep enough for any program within the nesting limit,
/// however small the caller's is. If memory runs out, `work` is cut short as by runWithinMemory,
/// and so it is if an invariant breaks. Those errors name `source`.
llvm::Error runOnDeepStack(llvm::function_ref<llvm::Error()> work, llvm::StringRef source = "");

/// Puts all later such work under a MemoryCap. Only for a program that has its process to itself.
void capMemoryOnDeepStack();

} // namespace tenon
