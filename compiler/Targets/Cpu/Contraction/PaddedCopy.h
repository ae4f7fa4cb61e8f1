#pragma once

#include "Targets/Cpu/Contraction/Product.h"

namespace tenon::contraction {

/// A copy of a whole tensor in scratch memory that all tasks see, with zeros around it.
struct PaddedCopy {
  struct Dimension {
    int64_t number;
    int64_t low = 0;
    int64_t high = 0;
  };

  /// `order` lists the dimensions from the outermost in the copy to the innermost.
  PaddedCopy(Evaluator &b, mlir::Value tensor, llvm::ArrayRef<Dimension> order, mlir::Type element);

  /// `index` is the tensor's own, and may reach into the padding.
  Operand at(llvm::ArrayRef<Index> index) const;

private:
  /// A line of the copy is dimension `split` and those inside it, which have no padding. This fills
  /// `stretch` of its elements, and with the first of them its padding. Without a tensor, only
  /// padding is written.
  void fillLine(Evaluator &b, mlir::Value tensor, size_t split, const Index &line,
                const Span &stretch) const;
  /// `run` has the dimensions along which the tensor is contiguous, the outermost first.
  void copyTransposed(Evaluator &b, mlir::Value tensor, llvm::ArrayRef<int64_t> run) const;
  mlir::Value read(Evaluator &b, mlir::Value tensor, llvm::ArrayRef<Index> index,
                   int64_t width) const;

  llvm::SmallVector<Dimension> order;
  mlir::Type element;
  /// The tensor's shape, and the copy's.
  Indices extents, shape;
  mlir::Value pointer;
};

} // namespace tenon::contraction
