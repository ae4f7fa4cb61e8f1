#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Phases/Import/Passes.h.inc"

/// Does what --tenon-form-manual-regions does to a verified module.
mlir::LogicalResult formManualRegions(mlir::ModuleOp module);

} // namespace tenon
