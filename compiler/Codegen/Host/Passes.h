#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Codegen/Host/Passes.h.inc"

/// A constant becomes an external `llvm.mlir.global` with its elements under this name. The link
/// phase writes them to the library without showing them to LLVM.
constexpr llvm::StringLiteral kContentsAttrName = "tenon.contents";

} // namespace tenon
