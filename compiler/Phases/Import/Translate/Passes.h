#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Phases/Import/Translate/Passes.h.inc"

/// The dialects of which some ops are translated. A context loads each when it first meets it.
void registerTranslatedDialects(mlir::DialectRegistry &registry);

/// Whether there is a translation for ops of this name.
bool isTranslated(llvm::StringRef name);

/// Whether `translate` would change `op`, which need not be verified.
bool needsTranslation(mlir::Operation *op);

/// Refuses an op that upstream's own verifier would crash on.
mlir::LogicalResult checkVerifiable(mlir::Operation *op);

/// Does what --tenon-translate does to a verified module.
mlir::LogicalResult translate(mlir::ModuleOp module);

} // namespace tenon
