// What a rules file may do unless the user trusts it. Upstream's ops state what they assume in
// assertions, if at all, and MLIR is built without those.
#pragma once

#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

namespace tenon {

/// Whether `step` is one of upstream's that rewrite the program.
bool schedules(mlir::Operation *step);

/// Emits that `what`, at `location`, needs the user's trust.
mlir::LogicalResult refuseUntrusted(mlir::Location location, const llvm::Twine &what);

/// Refuses a script with an op that is not known to be safe.
mlir::LogicalResult checkUntrustedScript(mlir::Operation *script);

/// Refuses `step`, which is about to run, unless it is known to be safe on the ops that it has got.
mlir::LogicalResult checkUntrustedStep(mlir::Operation *step,
                                       mlir::transform::TransformState &state);

/// Refuses what a step has made of `op`, an outermost foreign op, unless the next can rely on it.
mlir::LogicalResult checkUntrustedPayload(mlir::Operation *op, mlir::Location step);

} // namespace tenon
