#pragma once

#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Targets/Cpu/Foreign/Passes.h.inc"

/// Adds the dialects that only foreign kernels use, with what bufferizing them takes.
void registerForeignDialects(mlir::DialectRegistry &registry);

} // namespace tenon
