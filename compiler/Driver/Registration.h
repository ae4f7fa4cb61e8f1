#pragma once

#include "mlir/IR/DialectRegistry.h"

namespace tenon {

/// Adds every dialect that a program may use or the pipeline may create.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes Tenon's passes available by name, and each phase as `--tenon-<phase>`.
void registerPasses();

} // namespace tenon
