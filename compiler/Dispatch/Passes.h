#pragma once

#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Dispatch/Passes.h.inc"

/// After: no composite remains. Custom calls stay until simplification shows which are live.
void addDispatchPasses(mlir::OpPassManager &pm);

} // namespace tenon
