#pragma once

#include "Core/Extents/ShapeArithmetic.h"

namespace tenon {

/// The shape of the results of `op`, whose operands have known extents, or nothing if it cannot
/// run on run-time extents. Tells `solver` what `op` requires of its operands.
std::optional<Extents> inferExtents(mlir::Operation *op, ExtentSolver &solver);

/// The same for a gather whose slices have the shape `window`.
Extents inferGatherExtents(stablehlo::GatherOp op, llvm::ArrayRef<mlir::AffineExpr> window,
                           ExtentSolver &solver);

/// Whether `op` takes as an operand what its static counterpart has in a type or an attribute.
bool hasShapeOperands(mlir::Operation *op);

/// Those operands.
mlir::ValueRange getShapeOperands(mlir::Operation *op);

/// JAX slices from a start that is data as [start, start + sizes) with unit strides, and expects
/// the start clamped. Returns those sizes, if `slice` is written so.
std::optional<Extents> matchSliceSizes(stablehlo::RealDynamicSliceOp slice,
                                       ShapeArithmetic &shapes);

/// If the shape operands are data, builds before `op` a check that they give its static result.
void checkDataOperands(mlir::Operation *op, ShapeArithmetic &shapes);

/// Builds before `op` the same value without shape operands, or returns null.
mlir::Value foldShapeOperands(mlir::Operation *op, ExtentSolver &solver, ShapeArithmetic &shapes);

/// Notes on the arguments of `entry` what JAX calls their dimensions.
void nameExtents(mlir::func::FuncOp entry, const mlir::SymbolTable &symbols);

/// Builds before `op` a pad whose amounts at the edges are extents.
mlir::Value buildPad(mlir::Operation *op, mlir::Value value, mlir::Value fill,
                     llvm::ArrayRef<mlir::AffineExpr> low, llvm::ArrayRef<mlir::AffineExpr> high,
                     llvm::ArrayRef<int64_t> interior, ExtentSolver &solver);

/// Builds before `op` the part of `value` that has `shape` and begins at `starts`. It must fit.
mlir::Value buildSlice(mlir::Operation *op, mlir::Value value,
                       llvm::ArrayRef<mlir::AffineExpr> starts,
                       llvm::ArrayRef<mlir::AffineExpr> shape);

/// A window's padding is an attribute. Where it is not constant, this pads and dilates `inputs`
/// instead. Returns the pairs of amounts that are left.
Dims padAhead(mlir::Operation *op, llvm::MutableArrayRef<mlir::Value> inputs,
              mlir::ValueRange fills, Extents low, Extents high,
              llvm::MutableArrayRef<int64_t> dilations, ExtentSolver &solver);

/// Builds a rank-0 tensor of i32 or i64 that holds `extent`.
mlir::Value buildExtentValue(mlir::OpBuilder &builder, mlir::Location loc, mlir::AffineExpr extent,
                             mlir::Type element);

/// The same for an op whose shape operands are data, if its tensors are static; or else null.
mlir::Value foldDataOperands(mlir::Operation *op);

} // namespace tenon
