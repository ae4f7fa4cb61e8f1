// Leaving work that cannot go on, through code that knows nothing of exceptions.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <functional>

namespace tenon {

/// Ends the `runAbandonable` around it. No destructors run on the way, as when memory runs out.
/// `explain` is given the name of the program, and makes the error's message.
[[noreturn]] void abandon(std::function<std::string(llvm::StringRef source)> explain);

/// What `work` returns, or else the error that it was abandoned with. `source` names the program.
llvm::Error runAbandonable(llvm::function_ref<llvm::Error()> work, llvm::StringRef source);

} // namespace tenon
