// How the algorithms cut a matrix up.
//
// A small matrix is straight code on its elements. A larger one is padded to whole blocks, and
// walked by loops in which only positions vary, so the code does not grow with the matrix.
#pragma once

#include "Factor/Tensor.h"

namespace tenon::factor {

/// The largest side that is straight code. Complex arithmetic takes many more instructions.
inline int64_t getLeafSize(Tensor a) { return a.isComplex() ? 4 : 8; }
inline bool isSmall(Tensor a) { return std::max(a.rows(), a.columns()) <= getLeafSize(a); }

/// The block size at each level of loops, from the outside in. Each divides the one before it, and
/// the last is at most the leaf size.
using Levels = llvm::ArrayRef<int64_t>;
llvm::SmallVector<int64_t, 2> chooseLevels(Tensor a, int64_t side);

inline int64_t roundUp(int64_t size, Levels levels) {
  return llvm::divideCeilSigned(size, levels.front()) * levels.front();
}

/// Pads `a` so that whole blocks cover its columns, and their part of the diagonal.
Tensor padForPanels(Tensor a, Levels levels);

/// A matrix that is transposed a block at a time, as it is read.
struct View {
  Tensor block(const Operand &row, const Operand &column, int64_t rows, int64_t columns) const {
    return transposed ? stored.block(column, row, columns, rows).transpose()
                      : stored.block(row, column, rows, columns);
  }
  View square(const Operand &corner, int64_t side) const {
    return {stored.block(corner, corner, side, side), transposed};
  }
  Tensor at(int64_t row, int64_t column) const {
    return transposed ? stored.at(column, row) : stored.at(row, column);
  }

  Tensor stored;
  bool transposed = false;
};

/// A small matrix as separate values, each in the shape of the batch. A single matrix is computed
/// in scalar registers, and a batch with one matrix in each vector lane.
class Elements {
public:
  explicit Elements(Tensor matrix);

  int64_t rows() const { return original.rows(); }
  int64_t columns() const { return original.columns(); }
  Tensor &operator()(int64_t row, int64_t column) { return elements[row][column]; }
  llvm::MutableArrayRef<Tensor> row(int64_t row) { return elements[row]; }
  Tensor assemble() const;

private:
  Tensor original;
  llvm::SmallVector<Tensors> elements;
};

} // namespace tenon::factor
