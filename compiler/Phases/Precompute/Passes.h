#pragma once

#include "Core/Ops/Tuning.h"
#include "Core/Ops/WeightLayout.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tenon {

/// Turns a program of core ops into the bytes of a library for this machine.
using HostCompiler = mlir::FailureOr<std::unique_ptr<llvm::MemoryBuffer>> (*)(mlir::ModuleOp);

std::unique_ptr<mlir::Pass> createPrecomputePass(HostCompiler compile, WeightLayout layout);
std::unique_ptr<mlir::Pass> createPackInvariantsPass(const Tuning &tuning, WeightLayout layout);

} // namespace tenon
