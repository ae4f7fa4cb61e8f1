#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

struct KernelLog;

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Targets/Cpu/Passes.h.inc"

/// Tells `log`, unless it is null, the schedule of each kernel.
std::unique_ptr<mlir::Pass> createEmitKernelsPass(EmitKernelsPassOptions options, KernelLog *log);

} // namespace tenon
