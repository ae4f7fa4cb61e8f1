// The context's kernel table as an attribute of the module, so that printed IR can still be linked.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace tenon {

/// Writes the table to `module`, in place of any record that it has.
void recordKernels(mlir::ModuleOp module);

/// Whether ops of `module` refer to its record.
bool usesRecordedKernels(mlir::ModuleOp module);

/// Enters the recorded kernel of each `tenon.site` in the table. This lets the IR name code, so it
/// is not for anything that reads a model.
mlir::LogicalResult restoreKernels(mlir::ModuleOp module);

} // namespace tenon
