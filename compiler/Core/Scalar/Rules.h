// The table behind emitElementOp.
#pragma once

#include "Core/Scalar/Complex.h"

namespace tenon::scalar {

/// One element of an op, about to be computed.
struct Element {
  mlir::ImplicitLocOpBuilder &b;
  mlir::Operation *op;
  mlir::ValueRange operands;

  Expr operator[](unsigned index) const { return {b, operands[index]}; }
  Complex complex(unsigned index) const { return Complex::unpack(b, operands[index]); }
  mlir::Type operandType() const { return mlir::getElementTypeOrSelf(op->getOperand(0)); }
  mlir::Type resultType() const { return mlir::getElementTypeOrSelf(op->getResult(0)); }
};

using Emitter = mlir::Value (*)(const Element &);

/// How to compute one kind of op, by the element type of its last operand. Booleans count as
/// integers. An emitter is null where the op has no meaning.
struct Rule {
  llvm::StringRef name;
  /// Machine instructions for a vector of f32, or of i32 if the op takes no floats.
  int64_t cost;
  Emitter integer, real, complex;
};

llvm::ArrayRef<Rule> getRules();

} // namespace tenon::scalar
