// The form that dot_general and convolution share: a batch of matrix products.
#pragma once

#include "Codegen/Kernel/Stage.h"
#include "Targets/Cpu/Loops/Vectors.h"

namespace tenon::contraction {

/// Dimensions that together make one side of a matrix, outermost first. Each has a variable that
/// never gets code: it stands for the dimension in the operands' indices.
class Axes {
public:
  /// Appends a dimension and returns its variable.
  Index add(IndexContext &context, const Index &extent);
  void append(const Axes &inner);
  Index size() const { return product(extents); }
  /// `index` at the row-major `position` of these dimensions.
  Index at(const Index &index, const Index &position) const;
  /// Orders the dimensions so that the innermost takes the smallest steps through `offset`.
  void sortBy(const Index &offset);

  /// The innermost dimensions, as many as step evenly through memory.
  struct Run {
    Index extent;
    int64_t stride;
    bool isWhole;
  };
  std::optional<Run> findRun(IndexContext &context, const Index &offset) const;
  /// The stride in `offset`, if all the dimensions make one run.
  std::optional<int64_t> findStride(IndexContext &context, const Index &offset) const;
  /// Whether the innermost of these dimensions has a stride of 1 in `offset`.
  bool isContiguous(IndexContext &context, const Index &offset) const;
  /// If `offset` has these dimensions in separate runs of `width` elements, their distance.
  std::optional<int64_t> findPanelStride(IndexContext &context, const Index &offset,
                                         int64_t width) const;

private:
  Indices variables;
  Indices extents;
};

/// A factor of a product, indexed by the variables of its axes.
struct Operand {
  /// The elements of `tensor` at `index`.
  static Operand of(Evaluator &b, mlir::Value tensor, llvm::ArrayRef<Index> index);
  /// The elements at `offset` from `pointer`.
  static Operand in(mlir::Value pointer, const Index &offset, mlir::Type element);

  mlir::Type element;
  /// Null if the elements have to be evaluated. `offset` is then only a guess at their layout.
  mlir::Value pointer;
  Index offset;
  mlir::Value tensor;
  Indices index;
};

/// A row-major position along each of a product's sides.
struct Point {
  Index batch;
  Index row;
  Index column;
  Index depth;
};

/// What the rest of the stage does with each result.
struct Epilogue {
  /// Instructions for each vector.
  double cost = 0;
  /// How many results it takes at a time.
  int64_t width = 1;
  /// What it reads and writes in memory.
  std::vector<Operand> accesses;
};

/// result[batch, row, column] =  the sum over depth of lhs[batch, row, depth] *
/// rhs[batch, depth, column], followed by the rest of the stage.
struct Product {
  Product(Evaluator &b, const Stage &stage, mlir::Value result, mlir::Type element);

  /// Says where each sum belongs in the result, once the axes are complete.
  void setResultIndex(llvm::ArrayRef<Index> index);

  /// Constant weights come packed in panels of this many columns.
  int64_t getPanelWidth() const { return kCacheLine / getBytes(element); }

  Index at(const Index &index, const Point &point) const;
  /// The operand's elements at `point` as `width` lanes of the type of the sums.
  mlir::Value read(const Operand &operand, const Point &point, int64_t width = 1) const;
  mlir::Value readAs(mlir::Type type, const Operand &operand, const Point &point,
                     int64_t width) const;
  /// Takes `sums` as the result at `point`, and computes and stores the stage's outputs there.
  void finish(const Point &point, mlir::Value sums) const;

  Evaluator &b;
  const Stage &stage;
  mlir::Value result;
  /// The type of the sums, and how many of them fill a vector register.
  mlir::Type element;
  int64_t width;

  Axes batch, rows, columns, depth;
  Operand lhs, rhs;
  /// Whether the operands have changed places.
  bool isTransposed = false;
  Indices resultIndex;
  Epilogue epilogue;
};

/// Whether a product or convolution with this `precision_config` may trade accuracy for speed.
bool hasDefaultPrecision(mlir::ArrayAttr precisions);

/// Emits `product` as tiles of registers, with vectors along its columns or its depth.
void emitProduct(Product product);

} // namespace tenon::contraction
