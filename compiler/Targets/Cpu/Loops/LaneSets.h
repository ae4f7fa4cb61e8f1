// Sets of a vector's lanes, each held as an i64 with a bit for each lane.
#pragma once

#include "Codegen/Kernel/KernelBuilder.h"

namespace tenon {

/// The lanes in which a vector of i1 is true, and the inverse.
mlir::Value toLaneSet(KernelBuilder &b, mlir::Value flags);
mlir::Value toFlags(KernelBuilder &b, mlir::Value set, int64_t width);

Index countLanes(KernelBuilder &b, mlir::Value set, int64_t width);

/// Runs `body` for each lane of `set` in ascending order, passing values from one to the next.
Values forLanes(KernelBuilder &b, mlir::Value set, int64_t width, mlir::ValueRange initial,
                llvm::function_ref<Values(const Index &, mlir::ValueRange)> body);

} // namespace tenon
