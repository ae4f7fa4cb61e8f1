#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Codegen/Host/Passes.h.inc"

/// A constant becomes an external `llvm.mlir.global` with its elements under this name. The link
/// phase writes them to the library without showing them to LLVM.
constexpr llvm::StringLiteral kContentsAttrName = "tenon.contents";

/// Adds the module passes that follow the emission of kernels and leave no op of Tenon's dialect
/// but `tenon.entry` and `tenon.site`.
void addHostPasses(mlir::OpPassManager &passes);

/// Adds the module passes that leave only the LLVM dialect and those two.
void addLowerToLLVMPasses(mlir::OpPassManager &passes);

} // namespace tenon
