#pragma once

#include "mlir/IR/Operation.h"

namespace tenon::matching {

/// How many constraints may be tried on one op. Nested alternatives can ask for any number.
inline constexpr int64_t kMaxSteps = 100'000;

/// Whether some value for each variable of the `irdl.operation` `definition` describes `op`. It
/// reports nothing, and fails only if it needs more than kMaxSteps.
mlir::FailureOr<bool> satisfies(mlir::Operation *op, mlir::Operation *definition);

} // namespace tenon::matching
