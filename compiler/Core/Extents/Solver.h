#pragma once

#include "Core/Ops/Queries.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace tenon {

/// The extent symbols of one function, and what its ops require of them.
class ExtentSolver {
public:
  /// Coefficients by product, a sorted list of positions in `factors`. None is 0.
  using Polynomial = std::map<Dims, int64_t>;

  explicit ExtentSolver(mlir::MLIRContext *context) : context(context) {}

  mlir::AffineExpr addSymbol();
  mlir::AffineExpr getConstant(int64_t value) const;

  /// The normal form of `extent` under the equalities found so far: a sum of products, so that
  /// equal polynomials are the same expression.
  mlir::AffineExpr resolve(mlir::AffineExpr extent);
  Extents getShape(mlir::Value value);

  /// Whether that follows from what has been required so far.
  bool isNonNegative(mlir::AffineExpr extent);

  /// Makes a symbol stand for another symbol or for a constant. Fails on other expressions.
  bool unify(mlir::AffineExpr a, mlir::AffineExpr b);

  void requireEqual(mlir::Operation *op, mlir::AffineExpr a, mlir::AffineExpr b);
  void requireAtLeast(mlir::Operation *op, mlir::AffineExpr extent, mlir::AffineExpr least,
                      llvm::StringLiteral reason = "");
  void requireAtMost(mlir::Operation *op, mlir::AffineExpr extent, mlir::AffineExpr most);
  /// For what only following the program's arithmetic needs. `reason` ends the message. Either
  /// bound may be null.
  void requireWithin(mlir::Operation *op, mlir::AffineExpr extent, mlir::AffineExpr least,
                     mlir::AffineExpr most, llvm::StringLiteral reason);
  /// From now on, `extent / divisor * divisor` is `extent`.
  void requireMultiple(mlir::Operation *op, mlir::AffineExpr extent, int64_t divisor);

  /// Requires an operand to have `shape`, and reshapes it if its type does not say so.
  void conform(mlir::OpOperand &operand, llvm::ArrayRef<mlir::AffineExpr> shape);

  /// `shape` with the sizes that `declared` states, which it is required to have.
  Extents refine(mlir::Operation *op, Extents shape, mlir::Type declared);

  /// Numbers the remaining symbols without gaps, rewrites every type, and checks ahead of all
  /// dynamic ops the requirements that are not proved.
  mlir::LogicalResult finish(mlir::func::FuncOp function);

private:
  struct Requirement {
    mlir::OperationName op;
    mlir::Location loc;
    mlir::AffineExpr lhs, rhs;
    mlir::arith::CmpIPredicate predicate;
    llvm::StringRef reason = "";
  };

  Polynomial expand(mlir::AffineExpr extent);
  mlir::AffineExpr join(const Polynomial &polynomial) const;
  Polynomial getFactor(mlir::AffineExpr extent);
  /// Null unless `product` is one quotient by a constant.
  mlir::AffineExpr getQuotient(const Dims &product) const;
  Polynomial divide(const Polynomial &dividend, int64_t divisor);
  Polynomial removeQuotients(const Polynomial &sum);
  bool hasNonNegativeTerms(const Polynomial &sum, llvm::ArrayRef<Polynomial> known);
  mlir::AffineExpr normalize(mlir::AffineExpr extent);
  mlir::LogicalResult emitChecks(mlir::func::FuncOp function);

  mlir::MLIRContext *context;
  /// What each symbol stands for.
  Extents symbols;
  /// What is not expanded further: symbols, quotients, `isPositive` tests and huge products. Only a
  /// quotient can be negative.
  Extents factors;
  /// What each call checks not to be negative, and to leave no remainder.
  Extents facts, exactQuotients;
  llvm::DenseMap<mlir::AffineExpr, mlir::AffineExpr> resolved;
  llvm::SmallVector<Requirement> requirements;
};

} // namespace tenon
