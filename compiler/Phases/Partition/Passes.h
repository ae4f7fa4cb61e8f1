#pragma once

#include "Core/Ops/Tuning.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#include "Phases/Partition/Passes.h.inc"

std::unique_ptr<mlir::Pass> createLowerDevicesPass(const Tuning &tuning);

} // namespace tenon
