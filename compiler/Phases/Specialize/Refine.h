// The rules for single ops that --tenon-refine-shapes applies.
#pragma once

#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/SymbolTable.h"

namespace tenon {

/// Whether `type` is a tensor with a `?`, or a tuple that holds one.
bool isDynamicType(mlir::Type type);

/// Checks `op` against the present types of its operands, without looking into its regions.
mlir::LogicalResult verifyAlone(mlir::Operation *op);

/// `declared` with the sizes that only `known` has. Reports at `op` a size that contradicts one of
/// `declared`, or passes its bound, and returns null.
mlir::Type refineType(mlir::Operation *op, mlir::Type declared, mlir::Type known);

/// Refines the type of each of `values` by that at the same position in `known`.
mlir::LogicalResult refineTypes(mlir::Operation *op, mlir::ValueRange values,
                                mlir::TypeRange known);

/// Checks `op`, and gives its results the sizes that follow from its operands. A custom call loses
/// the operands that only held those sizes.
mlir::LogicalResult refineResults(mlir::Operation *op);

/// The elements of an integer constant that is small enough to be a list of sizes.
std::optional<llvm::SmallVector<int64_t>> matchSizes(mlir::Value value);

/// Whether `op` takes as operands what its static form has in types or attributes.
bool hasStaticForm(mlir::Operation *op);

/// Builds that form before `op`. Its results are not yet checked or refined. Returns nothing if the
/// operands are not known well enough.
llvm::SmallVector<mlir::Value> buildStaticForm(mlir::Operation *op,
                                               const mlir::SymbolTable &symbols);

} // namespace tenon
