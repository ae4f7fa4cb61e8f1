#pragma once

#include "llvm/IR/Module.h"

namespace tenon {

/// LLVM hands a vector from one block to another in scalars if it is longer than a register and its
/// width is no power of two. This pads each such vector on its way.
void padOddVectorsBetweenBlocks(llvm::Module &module, int64_t registerBytes);

} // namespace tenon
