#pragma once

#include "mlir/IR/Operation.h"

namespace tenon {

/// Turns each `scf.index_switch` with results into `scf.if`s. Upstream's bufferization misses that
/// those results alias what the cases yield, and lets later ops overwrite them.
void expandSwitches(mlir::Operation *root);

} // namespace tenon
