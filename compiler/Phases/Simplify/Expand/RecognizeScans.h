#pragma once

#include "Core/Ops/Scans.h"

#include "mlir/IR/Builders.h"

namespace tenon {

/// Builds before `op` what a `reduce_window` gives if its windows are the prefixes, or in reverse
/// the suffixes, of one dimension.
mlir::Value buildFromScans(mlir::OpBuilder &builder, mlir::Operation *op, mlir::Region &reducer,
                           mlir::Value input, mlir::Value init, ScanAxis axis);

} // namespace tenon
