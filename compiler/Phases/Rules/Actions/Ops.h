#pragma once

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

#define GET_OP_CLASSES
#include "Phases/Rules/Actions/Ops.h.inc"

namespace tenon::actions {

/// The failure of `action` on `op`, located at both.
mlir::DiagnosedSilenceableFailure refuse(mlir::Operation *action, mlir::Operation *op,
                                         const llvm::Twine &reason);

} // namespace tenon::actions
