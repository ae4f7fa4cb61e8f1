#pragma once

#include "tenon/runtime.h"

#include "mlir/IR/Types.h"

namespace tenon {

/// The element that a scalar type such as `f32` or `complex<f64>` is, if any. `si8` counts as `i8`.
std::optional<tenon_element> findElement(mlir::Type scalar);

} // namespace tenon
