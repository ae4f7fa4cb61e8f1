#pragma once

#include "llvm/IR/Module.h"

namespace tenon {

/// x86's backend tries to merge each shuffle with all that lead to it, in a time that grows
/// exponentially with their depth. Deep networks of shuffles, such as transposes, are already as
/// short as they can be, so this puts a fence, which takes no instruction, after each of theirs.
void fenceShuffleChains(llvm::Module &module, unsigned vectorBits);

} // namespace tenon
