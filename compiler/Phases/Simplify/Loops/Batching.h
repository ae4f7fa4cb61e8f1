#pragma once

#include "Core/Ops/LoopBuilder.h"

namespace tenon {

/// Builds the op that does the work of many runs of another, as JAX's `vmap` does. A value that
/// differs between the runs has one more dimension, which comes first.
class Batcher : public LoopBuilder {
public:
  Batcher(mlir::OpBuilder &builder, mlir::Operation *op, int64_t runs)
      : LoopBuilder(builder, op), runs(runs) {}

  /// Whether `op` can be batched if the operands that `varies` accepts differ between the runs.
  static bool canBatch(mlir::Operation *op, llvm::function_ref<bool(Value)> varies);

  /// At least one of `operands` has the batch.
  Values batch(mlir::Operation *op, Values operands);
  /// `value`, which stands for a tensor like `original`, with the batch if it lacks it.
  Value spread(Value value, Value original);
  Extents getBatchedShape(Value original) const;

  /// Moves dimension `from` so that it is dimension `to`.
  Value moveDim(Value value, int64_t from, int64_t to);
  Value reverse(Value value, int64_t dim);

private:
  Value batchDot(stablehlo::DotGeneralOp op, Values operands);
  Value batchGather(stablehlo::GatherOp op, Values operands);
  Value gatherSlices(stablehlo::DynamicSliceOp op, Values operands);

  int64_t runs;
};

} // namespace tenon
