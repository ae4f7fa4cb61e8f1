// The element mapping, for callers that hold a reducer or an op's name rather than an op.
#pragma once

#include "mlir/IR/Builders.h"

namespace tenon {

/// Runs a region of rank-0 element ops and constants on scalars, or on vectors of one width.
llvm::SmallVector<mlir::Value> applyRegion(mlir::ImplicitLocOpBuilder &b, mlir::Region &body,
                                           mlir::ValueRange arguments);

/// Applies an element op that needs no attributes to operands of `operandElement`.
mlir::Value applyElementOp(mlir::ImplicitLocOpBuilder &b, llvm::StringRef opName,
                           mlir::ValueRange operands, mlir::Type operandElement,
                           mlir::Type resultElement);

} // namespace tenon
