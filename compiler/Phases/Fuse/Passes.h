#pragma once

#include "Core/Ops/Tuning.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

struct KernelLog;

#define GEN_PASS_DECL
#include "Phases/Fuse/Passes.h.inc"

std::unique_ptr<mlir::Pass> createScalarizePass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createSplitWindowsPass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createTransposeTermsPass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createSplitReductionsPass(const Tuning &tuning);
/// Tells `log`, unless it is null, why kernels are apart.
std::unique_ptr<mlir::Pass> createFormKernelsPass(const Tuning &tuning,
                                                  FormKernelsPassOptions options = {},
                                                  KernelLog *log = nullptr);

} // namespace tenon
