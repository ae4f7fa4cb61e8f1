#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace tenon {

/// Whether a constant is so large that it is the user's data or weights, and not part of a formula.
bool holdsArrays(mlir::ModuleOp module);

} // namespace tenon
