// What LLVM's backend for x86 needs done to optimised code.
#pragma once

#include "llvm/IR/Module.h"

namespace tenon {

/// With AVX-512, LLVM 22 crashes if it can trace a broadcast through shuffles to a load of a width
/// that it has no type for. It does not look past a freeze, which takes no instruction.
void hideOddLoads(llvm::Module &module);

/// Writes the maximum or minimum of two floats, or vectors of them, with half of LLVM's latency.
void expandExtremes(llvm::Module &module);

/// With AVX-512, LLVM counts the leading zeros of bytes in 32-bit lanes. Two tables are faster.
void lookUpLeadingZeros(llvm::Module &module);

} // namespace tenon
