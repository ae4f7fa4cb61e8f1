#pragma once

#include "Codegen/Kernel/KernelBuilder.h"

namespace tenon {

struct Source;

/// Where a tensor lives: the element at row-major position p is at `pointer[p - origin]`.
struct Buffer {
  mlir::Value pointer;
  Index origin;
};

/// Computes any element of any tensor in a kernel, by walking from it to the kernel's buffers.
/// Elements have the types of getScalarType.
class Evaluator : public KernelBuilder {
public:
  using KernelBuilder::KernelBuilder;

  /// From now on the elements of `tensor` are read from `buffer`.
  void bind(mlir::Value tensor, const Buffer &buffer) { buffers[tensor] = buffer; }
  bool isBound(mlir::Value tensor) const { return buffers.contains(tensor); }

  /// The element of `tensor` at `index`, which is in bounds. It is a scalar wherever all lanes
  /// would be equal, so `splat` it if a vector is needed.
  mlir::Value evaluate(mlir::Value tensor, llvm::ArrayRef<Index> index);

  /// Makes `evaluate` answer `element` for this place until the current region ends.
  void define(mlir::Value tensor, llvm::ArrayRef<Index> index, mlir::Value element);

  struct Address {
    mlir::Value pointer;
    Index offset;
  };
  /// Where the element is, if only slices, reshapes, transposes, reversals and broadcasts lie
  /// between `tensor` and a buffer. Emits nothing, so `index` may hold variables that have no
  /// code: Index::getStride on the offset then tells the layout.
  std::optional<Address> locate(mlir::Value tensor, llvm::ArrayRef<Index> index);

  /// Runs a reducer or comparator on scalars or vectors.
  Values apply(mlir::Region &body, mlir::ValueRange arguments);
  mlir::Value convert(mlir::Value value, mlir::Type fromElement, mlir::Type toElement);

private:
  mlir::Value emitLookup(const Atom &atom) override;
  /// Null unless the lanes of `place` are one of a few components that lie side by side, and whose
  /// readers can then share their loads.
  mlir::Value loadComponent(const Place &place, const Buffer &buffer);
  mlir::Value move(mlir::Operation *op, llvm::ArrayRef<Index> index);
  mlir::Value compute(mlir::Value tensor, llvm::ArrayRef<Index> index);
  /// For a source that may not be meant. It has no element to read if a run-time extent is 0.
  mlir::Value evaluateUnlessEmpty(const Source &source, int64_t width);
  mlir::Value choose(llvm::ArrayRef<Source> sources, mlir::Type element, int64_t width);
  Values reduce(mlir::Operation *op, llvm::ArrayRef<Index> index);
  /// The inputs of a reduce_window at `point`, or their padding. Empty without moving bounds.
  Values readWindowAtRunTime(mlir::Operation *op, llvm::ArrayRef<Index> index,
                             llvm::ArrayRef<Index> point);
  Values addTerm(mlir::Operation *op, llvm::ArrayRef<Index> index, llvm::ArrayRef<Index> point,
                 mlir::ValueRange totals);

  llvm::DenseMap<mlir::Value, Buffer> buffers;
};

} // namespace tenon
