// The words in which `profile` and `inspect` name a kernel.
#pragma once

#include "Core/Ops/Locations.h"
#include "Dialect/Tenon/Tenon.h"

namespace tenon {

/// For example "(8x4xf32, i32, 2x2xf32 and 5 more) -> (8xf32)".
std::string describeSignature(mlir::TypeRange inputs, mlir::TypeRange results);
std::string describeSignature(KernelOp kernel);

/// Python's line comes first. The model's own is left out where it is only the name of `source`.
std::string describeOrigin(const Places &places, llvm::StringRef source);

} // namespace tenon
