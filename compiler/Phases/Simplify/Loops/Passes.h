#pragma once

#include "Core/Ops/Tuning.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace tenon {

std::unique_ptr<mlir::Pass> createSplitCarriesPass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createSplitScansPass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createBlockLanesPass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createGuardUpdatesPass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createShortenStepsPass(const Tuning &tuning);

} // namespace tenon
