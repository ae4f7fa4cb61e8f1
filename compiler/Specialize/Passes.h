#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Specialize/Passes.h.inc"

/// After: `function` is the module's only public function, and it reaches all the others.
/// An empty name stands for `main`, or else the only public function.
void addSpecializePasses(mlir::OpPassManager &pm, llvm::StringRef function);

} // namespace tenon
