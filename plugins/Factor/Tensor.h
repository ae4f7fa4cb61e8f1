// Writes StableHLO as expressions, so that an algorithm reads as it does in a textbook.
#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace tenon::factor {

struct Operand;
using Shape = llvm::ArrayRef<int64_t>;

/// A value, with the builder that operations on it go to. A matrix is the last two dimensions, and
/// a vector is a matrix of one row. Indices are `i32`.
class Tensor {
public:
  Tensor() = default;
  Tensor(mlir::ImplicitLocOpBuilder &builder, mlir::Value value) : b(&builder), value(value) {}

  operator mlir::Value() const { return value; }
  mlir::ImplicitLocOpBuilder &builder() const { return *b; }

  mlir::RankedTensorType type() const { return cast<mlir::RankedTensorType>(value.getType()); }
  mlir::Type element() const { return type().getElementType(); }
  bool isComplex() const { return isa<mlir::ComplexType>(element()); }
  bool isEmpty() const { return llvm::is_contained(shape(), 0); }
  Shape shape() const { return type().getShape(); }
  Shape batch() const { return shape().drop_back(2); }
  int64_t rank() const { return type().getRank(); }
  int64_t rows() const { return shape()[rank() - 2]; }
  int64_t columns() const { return shape().back(); }

  /// Creates an op with the builder of this tensor.
  template <typename Op, typename... Arguments>
  Tensor create(Arguments &&...arguments) const {
    return {*b, Op::create(*b, std::forward<Arguments>(arguments)...)->getResult(0)};
  }

  /// Constants of rank 0, of this tensor's element type unless another is given.
  Tensor scalar(double number, mlir::Type type = {}) const;
  Tensor index(const Operand &number) const;
  /// Each element's own row or column.
  Tensor rowIndex() const;
  Tensor columnIndex() const;

  /// Repeats along unit dimensions and new trailing ones.
  Tensor broadcast(Shape shape) const;
  /// A matrix with the batch of this one, and `fill` in every element.
  Tensor filled(const Operand &fill, int64_t rows, int64_t columns) const;
  Tensor zeros() const { return scalar(0).broadcast(shape()); }
  Tensor reshape(Shape shape) const;
  Tensor convert(mlir::Type element) const;
  /// Adds zeros after the last row and column, or before the first.
  Tensor padTo(int64_t rows, int64_t columns, bool before = false) const;

  /// A block at a computed position must have no batch. It is moved back if it does not fit.
  Tensor block(const Operand &row, const Operand &column, int64_t rows, int64_t columns) const;
  Tensor row(const Operand &row, int64_t count = 1) const;
  Tensor column(const Operand &column, int64_t count = 1) const;
  /// One element of each matrix, in the shape of the batch.
  Tensor at(const Operand &row, const Operand &column) const;
  Tensor diagonal() const;
  /// This matrix with a block or a scalar written over it.
  Tensor with(Tensor block, const Operand &row, const Operand &column) const;

  Tensor transpose() const;
  Tensor conj() const;
  Tensor adjoint() const { return transpose().conj(); }
  Tensor real() const;
  Tensor imag() const;

private:
  mlir::ImplicitLocOpBuilder *b = nullptr;
  mlir::Value value;
};

using Tensors = llvm::SmallVector<Tensor, 4>;

/// A tensor, or a number that takes its element type from the tensor that it meets.
struct Operand {
  Operand(Tensor tensor) : tensor(tensor) {}
  Operand(double number) : number(number) {}
  Tensor like(Tensor other) const { return tensor ? *tensor : other.scalar(number); }

  std::optional<Tensor> tensor;
  double number = 0;
};

// Operands are broadcast to one shape, with their leading dimensions aligned.
Tensor operator+(const Operand &x, const Operand &y);
Tensor operator-(const Operand &x, const Operand &y);
/// A complex number may also be multiplied or divided by a real one on its right.
Tensor operator*(const Operand &x, const Operand &y);
Tensor operator/(const Operand &x, const Operand &y);
Tensor operator&(const Operand &x, const Operand &y);
Tensor operator|(const Operand &x, const Operand &y);
Tensor operator==(const Operand &x, const Operand &y);
Tensor operator<(const Operand &x, const Operand &y);
Tensor operator>(const Operand &x, const Operand &y);
Tensor operator>=(const Operand &x, const Operand &y);
Tensor operator!(Tensor x);
Tensor operator-(Tensor x);
Tensor min(const Operand &x, const Operand &y);
Tensor max(const Operand &x, const Operand &y);
Tensor select(Tensor condition, const Operand &x, const Operand &y);
Tensor abs(Tensor x);
Tensor sqrt(Tensor x);

/// These reduce all but the first `rank` dimensions.
Tensor sum(Tensor x, int64_t rank);
Tensor largest(Tensor x, int64_t rank);
/// The first position in a vector that is true, or its length.
Tensor findFirst(Tensor vector);

/// The product of two matrices with no batch.
Tensor product(Tensor x, Tensor y);
Tensor concatenate(llvm::ArrayRef<Tensor> pieces, int64_t dim);

/// `for (i = begin; i < end; i += step) carries = body(i, carries)`, as a loop in the program.
Tensors loop(const Operand &begin, const Operand &end, int64_t step, const Tensors &carries,
             llvm::function_ref<Tensors(Tensor, Tensors)> body);
Tensor loop(const Operand &begin, const Operand &end, int64_t step, Tensor carry,
            llvm::function_ref<Tensor(Tensor, Tensor)> body);

} // namespace tenon::factor
