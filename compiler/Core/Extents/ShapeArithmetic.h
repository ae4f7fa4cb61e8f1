#pragma once

#include "Core/Extents/Solver.h"

#include "llvm/ADT/MapVector.h"

namespace tenon {

/// Evaluates small integer tensors to expressions in the extent symbols.
class ShapeArithmetic {
public:
  explicit ShapeArithmetic(ExtentSolver &solver) : solver(solver) {}

  /// `extent` must fit the type of `scalar`.
  void define(mlir::Value scalar, mlir::AffineExpr extent);

  /// The elements of `value` in row-major order, if they depend on nothing but extents. Each call
  /// checks that they have not wrapped around.
  std::optional<Extents> evaluate(mlir::Value value, int depth = 0);
  std::optional<Dims> evaluateConstant(mlir::Value value);

private:
  /// As `evaluate`, but right only modulo the range of the type.
  std::optional<Extents> follow(mlir::Value value, int depth);
  bool isKnownToFit(mlir::AffineExpr extent, mlir::Type element) const;
  void noteFits(mlir::AffineExpr extent, mlir::Type element);
  void requireFits(mlir::Operation *op, mlir::AffineExpr extent, mlir::Type element);
  std::optional<Extents> compute(mlir::Operation *op, int depth);
  mlir::AffineExpr matchFlooredDivision(stablehlo::SelectOp op, int depth);
  std::optional<Extents> computeReal(mlir::Operation *op, int depth);
  mlir::AffineExpr computeElement(mlir::Operation *op, llvm::ArrayRef<mlir::AffineExpr> operands);
  mlir::AffineExpr compare(stablehlo::ComparisonDirection direction, mlir::AffineExpr difference);

  ExtentSolver &solver;
  llvm::DenseMap<mlir::Value, std::optional<Extents>> known;
  /// For an extent, an `n` such that it is in `[-n, n)`.
  llvm::MapVector<mlir::AffineExpr, int64_t> ranges;
};

/// The values of `extents`, if all are constants.
std::optional<Dims> getConstants(llvm::ArrayRef<mlir::AffineExpr> extents);

/// The larger of two extents.
mlir::AffineExpr getMax(ExtentSolver &solver, mlir::AffineExpr a, mlir::AffineExpr b);

} // namespace tenon
