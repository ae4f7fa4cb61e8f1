#pragma once

#include "llvm/IR/Module.h"

namespace tenon {

/// LLVM hands a vector from one block to another in scalars if it is longer than a register and its
/// width is no power of two. This pads each such vector on its way.
void padOddVectorsBetweenBlocks(llvm::Module &module, int64_t registerBytes);

/// LLVM 22 aborts on some shuffles of 2- and 4-bit integers, so these move bytes instead.
void shuffleWholeBytes(llvm::Module &module);

} // namespace tenon
