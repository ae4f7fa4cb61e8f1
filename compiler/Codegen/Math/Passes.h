#pragma once

#include "Codegen/Processor.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace tenon {

#define GEN_PASS_DECL
#include "Codegen/Math/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "Codegen/Math/Passes.h.inc"

/// Adds module passes that leave only scalar and vector arithmetic that LLVM turns into
/// instructions for `target`, and calls to libm.
void addScalarLoweringPasses(mlir::OpPassManager &passes, const CpuTarget &target);

} // namespace tenon
