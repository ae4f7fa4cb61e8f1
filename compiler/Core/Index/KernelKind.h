#pragma once

#include "Dialect/Tenon/Tenon.h"

namespace tenon {

/// The kind of kernel that `op` needs; nothing for an op that stays outside kernels.
std::optional<KernelKind> getKernelKind(mlir::Operation *op);

} // namespace tenon
