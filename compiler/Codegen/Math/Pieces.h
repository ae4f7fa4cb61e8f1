#pragma once

#include "Core/Scalar/Expr.h"

namespace tenon::scalar {

/// Applies `function`, which takes vectors of exactly `lanes`, a power of two, to each piece of
/// `operands`. They are scalars or vectors of one width, and so is the result.
Expr mapPieces(llvm::ArrayRef<Expr> operands, int64_t lanes,
               llvm::function_ref<mlir::Value(mlir::ValueRange)> function);

} // namespace tenon::scalar
