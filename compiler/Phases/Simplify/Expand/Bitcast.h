#pragma once

#include "Core/Ops/Builder.h"

namespace tenon {

/// The real elements whose bits are the low ones of the unsigned integers `bits`.
mlir::Value fromBits(TensorBuilder &b, mlir::Value bits, mlir::Type element);

} // namespace tenon
