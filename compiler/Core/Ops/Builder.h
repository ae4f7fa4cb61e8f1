// Builds core ops with inferred types, on static and run-time extents alike.
#pragma once

#include "Core/Ops/Queries.h"
#include "Dialect/Tenon/Extents.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/Builders.h"

namespace tenon {

/// A method that would change nothing returns its operand and builds no op.
class TensorBuilder {
public:
  using Value = mlir::Value;
  using Type = mlir::Type;
  using Ints = llvm::ArrayRef<int64_t>;
  using Shape = llvm::ArrayRef<mlir::AffineExpr>;

  /// Builds before `op`, at its location.
  TensorBuilder(mlir::OpBuilder &builder, mlir::Operation *op)
      : builder(builder), loc(op->getLoc()) {
    builder.setInsertionPoint(op);
  }

  Extents getShape(Ints sizes) const;

  Value constant(mlir::DenseElementsAttr value);
  Value scalar(Type element, int64_t value);
  Value splat(mlir::Attribute value, Type element, Shape shape);
  Value splat(mlir::FloatAttr value, Shape shape) { return splat(value, value.getType(), shape); }
  Value splatLike(Value like, int64_t value);
  Value zeros(Type tensor);
  Value iota(Shape shape, Type element, int64_t dim);

  Value broadcast(Value value, Shape shape, Ints dims = {});
  Value transpose(Value value, Ints permutation);
  Value reshape(Value value, Shape shape);
  /// Drops every unit dimension.
  Value squeeze(Value value);
  Value appendUnitDim(Value value);
  Value slice(Value value, Ints starts, Ints limits, Ints strides);
  /// A slice that ends where `shape` does, which may have run-time extents.
  Value sliceToShape(Value value, Ints starts, Shape shape, Ints strides);
  Value sliceAlong(Value value, int64_t dim, int64_t start, int64_t limit);
  /// The slice at `index` along `dim`, without that dimension.
  Value pickAlong(Value value, int64_t dim, int64_t index);
  /// A copy of `op` on a value that has only the dimensions `dims`.
  Value rebuildPad(stablehlo::PadOp op, Value value, Ints dims);
  Value concatenate(mlir::ValueRange values, int64_t dim);
  Value dynamicSlice(Value value, mlir::ValueRange starts, Ints sizes);
  Value dynamicSliceToShape(Value value, mlir::ValueRange starts, Shape shape);
  Value dynamicUpdateSlice(Value value, Value update, mlir::ValueRange starts);

  /// An element op whose result has the type of its last operand.
  template <typename Op, typename... Values>
  Value apply(Values... operands) {
    llvm::SmallVector<Value, 3> values{operands...};
    return applyAs<Op>(getElementType(values.back()), values);
  }
  template <typename Op>
  Value applyAs(Type element, mlir::ValueRange operands) {
    mlir::OperationState state(loc, Op::getOperationName(), operands,
                               withElementType(operands.back().getType(), element));
    return builder.create(state)->getResult(0);
  }
  Value convert(Value value, Type element);
  Value bitcast(Value value, Type element);
  Value reducePrecision(Value value, int exponentBits, int mantissaBits);
  Value compare(stablehlo::ComparisonDirection direction, Value lhs, Value rhs);

  /// A copy of the element op `op` on operands of another shape.
  Value reapply(mlir::Operation *op, mlir::ValueRange operands);
  /// Applies a region of rank-0 element ops to whole tensors of one shape.
  llvm::SmallVector<Value> map(mlir::Region &region, mlir::ValueRange operands);

  /// Reduces with the element op `Op`, whose identity is zero.
  template <typename Op>
  Value reduce(Value value, Ints dims) {
    return reduce(value, dims, [&](Value a, Value b) { return apply<Op>(a, b); });
  }
  /// A copy of `op` on other inputs and dimensions, which takes the reducer from it.
  mlir::ValueRange rebuildReduce(stablehlo::ReduceOp op, mlir::ValueRange inputs, Ints dims);
  Value dot(Value lhs, Value rhs, const DotDims &dims, Type element,
            mlir::ArrayAttr precision = {});

  /// Gives `region` a block of rank-0 arguments that returns what `body` builds from them.
  void fillRegion(mlir::Region &region, llvm::ArrayRef<Type> elements,
                  llvm::function_ref<Value(mlir::ValueRange)> body);

protected:
  mlir::OpBuilder &builder;
  mlir::Location loc;

private:
  Value reduce(Value value, Ints dims, llvm::function_ref<Value(Value, Value)> combine);
};

/// Creates an op like `op` with other operands and result types, and moves the regions into it.
mlir::Operation *recreate(mlir::OpBuilder &builder, mlir::Operation *op, mlir::ValueRange operands,
                          mlir::TypeRange results);

/// Replaces `op` by the contents of its region's block, whose arguments become `arguments`.
void replaceByRegion(mlir::RewriterBase &rewriter, mlir::Operation *op, mlir::Region &region,
                     mlir::ValueRange arguments = {});

} // namespace tenon
