#pragma once

#include "llvm/IR/Function.h"

namespace tenon {

/// Keeps in registers the buffers on the stack that are read and written as whole vectors, or by
/// their lanes. LLVM's own pass leaves them in memory unless their widths are powers of two.
void promoteStackVectors(llvm::Function &function);

} // namespace tenon
