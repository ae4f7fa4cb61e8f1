#pragma once

#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Phases/Plan/Passes.h.inc"

/// Adds the module passes after which no tensor is left outside kernels: every buffer is an
/// argument, a result, a constant or an offset in one arena.
void addPlanPasses(mlir::OpPassManager &passes);

} // namespace tenon
