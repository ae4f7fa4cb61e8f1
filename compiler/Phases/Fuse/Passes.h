#pragma once

#include "Core/Ops/Tuning.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#include "Phases/Fuse/Passes.h.inc"

std::unique_ptr<mlir::Pass> createScalarizePass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createSplitReductionsPass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createFormKernelsPass(const Tuning &tuning,
                                                  FormKernelsPassOptions options = {});

} // namespace tenon
