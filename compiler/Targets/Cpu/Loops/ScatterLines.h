// Vectors along a dimension of a scatter's updates in which they may collide.
#pragma once

#include "Codegen/Kernel/Stage.h"

#include "tenon/Dialect/StableHLO.h"

namespace tenon {

/// Combines the updates at `update`, which may be a vector of them that do not collide, with the
/// elements of `outputs` at `target`.
void applyUpdates(Evaluator &b, stablehlo::ScatterOp op, llvm::ArrayRef<Stage::Output> outputs,
                  llvm::ArrayRef<Index> update, llvm::ArrayRef<Index> target);

/// Applies the updates along the innermost dimension, where a nest would take them one by one.
class ScatterLine {
public:
  /// Nothing if that is the best way for lines of `length` updates along `dim`.
  static std::optional<ScatterLine> plan(Evaluator &b, stablehlo::ScatterOp op, size_t dim,
                                         double length);

  /// Applies only the updates that go to the `size` elements from `begin` on. The target has a
  /// static size that fits 31 bits.
  static ScatterLine within(Evaluator &b, stablehlo::ScatterOp op, size_t dim, const Index &begin,
                            int64_t size);

  /// `first` is the index of the first of `count` updates.
  void emit(llvm::ArrayRef<Stage::Output> outputs, llvm::ArrayRef<Index> first,
            const Index &count) const;

private:
  enum Method {
    Window, ///< The line is a row of one window, and so goes to adjacent elements.
    Bins,   ///< There are so few places that each has a vector of totals.
    Runs,   ///< Neighbours that go to one place are combined first.
    Probed, ///< The same where a sample shows runs, and otherwise one by one.
    Staged, ///< Places and updates are computed in vectors, and applied one by one.
  };
  using Position = llvm::function_ref<Indices(const Index &)>;

  ScatterLine(Evaluator &b, stablehlo::ScatterOp op, size_t dim, Method method, int64_t width)
      : b(b), op(op), dim(dim), method(method), width(width) {}

  void fillBins(const Stage::Output &output, Position at, const Index &vectors) const;
  /// Takes the vector of updates from `start` on.
  void stage(const Stage::Output &output, Position at, const Index &start) const;

  Evaluator &b;
  mutable stablehlo::ScatterOp op;
  size_t dim;
  Method method;
  int64_t width;
  /// The first position in the target that is applied to, and their number.
  std::optional<std::pair<Index, int64_t>> range;
};

} // namespace tenon
