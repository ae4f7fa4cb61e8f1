#pragma once

#include "Core/Ops/Tuning.h"
#include "Dialect/Tenon/Tenon.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#include "Phases/Simplify/Passes.h.inc"

std::unique_ptr<mlir::Pass> createExpandPass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createWidenSumsPass(const Tuning &tuning,
                                                WidenSumsPassOptions options = {});
std::unique_ptr<mlir::Pass> createExpandFftPass(const Tuning &tuning);
std::unique_ptr<mlir::Pass> createPeepholePass(const Tuning &tuning);

} // namespace tenon
