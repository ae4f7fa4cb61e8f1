#pragma once

#include "mlir/IR/DialectRegistry.h"

namespace tenon {

/// Adds every dialect that a program may use or the pipeline may create.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes Tenon's passes available by name.
void registerPasses();

} // namespace tenon
