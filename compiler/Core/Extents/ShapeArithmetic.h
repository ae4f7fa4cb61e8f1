#pragma once

#include "Core/Extents/Solver.h"

namespace tenon {

/// Evaluates small integer tensors to expressions in the extent symbols.
class ShapeArithmetic {
public:
  explicit ShapeArithmetic(ExtentSolver &solver) : solver(solver) {}

  void define(mlir::Value scalar, mlir::AffineExpr extent) { known[scalar] = Extents{extent}; }

  /// The elements of `value` in row-major order, if they depend on nothing but extents.
  std::optional<Extents> evaluate(mlir::Value value, int depth = 0);
  std::optional<Dims> evaluateConstant(mlir::Value value);

private:
  std::optional<Extents> compute(mlir::Operation *op, int depth);
  mlir::AffineExpr matchFlooredDivision(stablehlo::SelectOp op, int depth);
  std::optional<Extents> computeReal(mlir::Operation *op, int depth);
  mlir::AffineExpr computeElement(mlir::Operation *op, llvm::ArrayRef<mlir::AffineExpr> operands);
  mlir::AffineExpr compare(stablehlo::ComparisonDirection direction, mlir::AffineExpr difference);

  ExtentSolver &solver;
  llvm::DenseMap<mlir::Value, std::optional<Extents>> known;
};

/// The values of `extents`, if all are constants.
std::optional<Dims> getConstants(llvm::ArrayRef<mlir::AffineExpr> extents);

/// The larger of two extents.
mlir::AffineExpr getMax(ExtentSolver &solver, mlir::AffineExpr a, mlir::AffineExpr b);

} // namespace tenon
