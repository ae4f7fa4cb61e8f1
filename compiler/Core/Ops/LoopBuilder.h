// Builds loops that walk over static tensors, for the ops that no one kernel computes.
#pragma once

#include "Core/Ops/Builder.h"

namespace tenon {

/// Counters and positions are `tensor<i64>`.
class LoopBuilder : public TensorBuilder {
public:
  using Values = llvm::SmallVector<Value>;
  using TensorBuilder::TensorBuilder;

  Value index(int64_t value) { return scalar(builder.getI64Type(), value); }
  Value add(Value a, Value b) { return apply<stablehlo::AddOp>(a, b); }
  Value sub(Value a, Value b) { return apply<stablehlo::SubtractOp>(a, b); }
  Value min(Value a, Value b) { return apply<stablehlo::MinOp>(a, b); }
  Value both(Value a, Value b) { return apply<stablehlo::AndOp>(a, b); }
  Value less(Value a, Value b) { return compare(stablehlo::ComparisonDirection::LT, a, b); }
  Value atLeast(Value a, Value b) { return compare(stablehlo::ComparisonDirection::GE, a, b); }
  Value select(Value test, Value a, Value b) { return apply<stablehlo::SelectOp>(test, a, b); }
  /// Applies an element op to `a` and a splat.
  template <typename Op>
  Value with(Value a, int64_t b) {
    return apply<Op>(a, splatLike(a, b));
  }
  /// Whether `0 <= position < limit`.
  Value isBelow(Value position, int64_t limit);

  /// Runs `body` for each counter from 0 up to `count`, and returns the last carries.
  using Body = llvm::function_ref<Values(Value counter, mlir::ValueRange carries)>;
  Values loop(Value count, mlir::ValueRange inits, Body body);
  /// Never builds a body that would not run, since it may slice empty tensors.
  Values loop(int64_t count, mlir::ValueRange inits, Body body);
  /// What `body` builds if `test` holds, which only then runs; or else `otherwise`.
  Values when(Value test, llvm::function_ref<Values()> body, mlir::ValueRange otherwise);
  /// Builds a copy of the contents of `region`.
  Values call(mlir::Region &region, mlir::ValueRange arguments);

  Value flatten(Value value) { return reshape(value, getShape(getType(value).getNumElements())); }
  /// The entry at `position` of a list of integers, as an i64.
  Value getEntry(Value list, int64_t position) {
    return convert(pickAlong(flatten(list), 0, position), builder.getI64Type());
  }
  /// Orders the dimensions as `groups` lists them, and merges each group into one.
  Value regroup(Value value, llvm::ArrayRef<Dims> groups);
  /// The slice at `position` along `dim`, without that dimension. The position is clamped.
  Value load(Value value, Value position, int64_t dim = 0);
  Value store(Value value, Value slice, Value position, int64_t dim = 0);
  Values loadEach(mlir::ValueRange values, Value position, int64_t dim = 0);
  Values storeEach(mlir::ValueRange values, mlir::ValueRange slices, Value position,
                   int64_t dim = 0);
};

} // namespace tenon
