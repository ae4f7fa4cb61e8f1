#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

struct KernelLog;
struct Probes;

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Codegen/Probes/Passes.h.inc"

/// Inserts probes that call `probes.hook`, and describes their sites in `probes`.
std::unique_ptr<mlir::Pass> createInsertProbesPass(Probes &probes);

/// Gives `log` the types, origin and work of each kernel of a planned program.
std::unique_ptr<mlir::Pass> createDescribeKernelsPass(KernelLog &log);

} // namespace tenon
