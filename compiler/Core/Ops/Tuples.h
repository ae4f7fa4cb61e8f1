// A tuple as the list of its leaves, from left to right.
#pragma once

#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/Builders.h"

namespace tenon {

llvm::SmallVector<mlir::Type> getLeafTypes(mlir::TypeRange types);

llvm::SmallVector<mlir::Value> unpackTuples(mlir::OpBuilder &builder, mlir::ValueRange values);

/// Builds values of `types` from all their leaves.
llvm::SmallVector<mlir::Value> packTuples(mlir::OpBuilder &builder, mlir::Location loc,
                                          mlir::TypeRange types, mlir::ValueRange leaves);

/// Replaces a call that returns one tuple, as all with several results do in HLO, by one that
/// returns its elements. Gives the call that is left.
stablehlo::CustomCallOp spreadResults(stablehlo::CustomCallOp call);

} // namespace tenon
