// Builds the StableHLO for one op of another dialect. That op's operands are already tensors, while
// its results still have the types that it was written with.
#pragma once

#include "Core/Ops/Builder.h"

#include "llvm/ADT/StringMap.h"

namespace tenon {

/// A scalar is a tensor of rank 0, `index` is `i64`, a shape is a list, and a witness a boolean.
mlir::Type translateType(mlir::Type type);

/// Its types have a plain `?` for a size that is not known, since no extents are bound yet.
class Translator {
public:
  using Value = mlir::Value;
  using Values = llvm::SmallVector<Value>;
  using Direction = stablehlo::ComparisonDirection;

  explicit Translator(mlir::Operation *op) : op(op), builder(op), tensors(builder, op) {}

  Value getOperand(unsigned index) const { return op->getOperand(index); }
  mlir::RankedTensorType getResultType() const;
  /// Reports what is not supported about the op, and returns null.
  Value fail(const llvm::Twine &what) const;

  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    return Op::create(builder, op->getLoc(), std::forward<Arguments>(arguments)...);
  }
  /// An element op whose result has the type of its last operand.
  Value apply(llvm::StringRef name, mlir::ValueRange operands);
  template <typename Op, typename... Operands>
  Value apply(Operands... operands) {
    return tensors.apply<Op>(operands...);
  }
  Value splatLike(Value like, mlir::TypedAttr element);
  Value splatLike(Value like, int64_t value);
  /// Compares with a splat.
  Value test(Value value, Direction direction, int64_t bound);

  Value index(int64_t value) { return tensors.scalar(builder.getI64Type(), value); }
  Value truth(bool value) { return tensors.scalar(builder.getI1Type(), value); }
  Value getSize(Value tensor, int64_t dim);
  Values getShape(Value tensor);
  Value multiply(mlir::ValueRange sizes);
  /// Lists scalars, of `i64` if there are none.
  Value join(mlir::ValueRange scalars);
  /// The entries of a list, as `i64`. Reports a length that is not static, or above any rank.
  mlir::FailureOr<Values> split(Value list);
  Value extract(Value tensor, mlir::ValueRange indices);
  /// `shape` has the sizes of `type`.
  Value reshape(Value value, mlir::RankedTensorType type, mlir::ValueRange shape);

  /// Stops a call in which `condition` is false. `{0}`, `{1}` in the message stand for `values`.
  mlir::Operation *require(Value condition, llvm::StringRef message, mlir::ValueRange values = {});

  mlir::Operation *const op;
  mlir::OpBuilder builder;
  TensorBuilder tensors;
};

/// Gives the value of the op's result, or the first result of an op with as many. Null is a failure
/// that has been reported.
using Translation = std::function<mlir::Value(Translator &)>;
/// By the op's name.
using Translations = llvm::StringMap<Translation>;

void addElementOps(Translations &table);
void addTensorOps(Translations &table);
void addShapeOps(Translations &table);
void addXlaOps(Translations &table);

/// The translation of any op that is its `value` attribute.
mlir::Value translateConstant(Translator &b);

} // namespace tenon
