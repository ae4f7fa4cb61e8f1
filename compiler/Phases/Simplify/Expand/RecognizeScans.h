#pragma once

#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/Builders.h"

namespace tenon {

struct ScanAxis {
  int64_t dim;
  bool reverse;
};

/// Builds before `op` what a `reduce_window` gives if its windows are the prefixes, or in reverse
/// the suffixes, of one dimension.
mlir::Value buildFromScans(mlir::OpBuilder &builder, mlir::Operation *op, mlir::Region &reducer,
                           mlir::Value input, mlir::Value init, ScanAxis axis);

/// Whether `op` will become a tree of short scans, whose rounding errors do not pile up.
bool isScannedInBlocks(stablehlo::ReduceWindowOp op);

} // namespace tenon
