// The work of a whole call, on all its devices. A loop counts for each of its trips if their number
// is a constant, and otherwise once. Of several branches, the costliest counts.
#pragma once

#include "Codegen/Probes/Probes.h"

#include "mlir/IR/BuiltinOps.h"

namespace tenon {

/// The operations of a simplified program, which do not depend on what is then fused or unrolled.
Work sumArithmetic(mlir::ModuleOp module);

/// What the kernels and the scalar code of a fused program read and write.
double sumBytes(mlir::ModuleOp module);

} // namespace tenon
