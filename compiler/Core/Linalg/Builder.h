// Builds upstream's ops on signless tensors from Tenon's indices.
#pragma once

#include "Core/Index/IndexMaps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

namespace tenon::to_linalg {

using Values = llvm::SmallVector<mlir::Value>;

mlir::RankedTensorType getSignlessType(mlir::Type tensor);

/// Loads the dialects that a Builder creates. Most programs never need linalg, which is slow to
/// load.
void loadDialects(mlir::MLIRContext &context);

class Builder : public mlir::ImplicitLocOpBuilder {
public:
  using Value = mlir::Value;
  using ValueRange = mlir::ValueRange;
  using Type = mlir::Type;
  using Ints = llvm::ArrayRef<int64_t>;
  using Point = llvm::ArrayRef<Index>;
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  IndexContext indices;
  /// From the StableHLO op's operands to their signless forms.
  mlir::IRMapping operands;

  Value signless(Value tensor) const { return operands.lookupOrDefault(tensor); }

  // Scalars. Element types are StableHLO's, and so may be unsigned.

  Value emit(const Index &index);
  Value emitConditions(Point conditions);
  Value read(Value tensor, Point index = {});
  Value write(Value element, Value tensor, Point index);
  Value zero(Type element);
  Value select(Value condition, Value onTrue, Value onFalse);
  Value convertScalar(Value value, Type from, Type to);
  Value multiplyAdd(Value lhs, Value rhs, Value sum, Type element);

  // Tensors.

  Value empty(Ints shape, Type element);
  Value fill(Ints shape, Value element);
  Value convert(Value tensor, Type from, Type to);
  Value transpose(Value tensor, Ints permutation);
  Value reshape(Value tensor, Ints shape);
  /// No amount is negative.
  Value pad(Value tensor, Value element, Ints low, Ints high, Ints interior);

  /// A `linalg.generic` over the outputs' dimensions and then `reduced` more. `maps` are the
  /// inputs'. `body` gets the elements of the inputs and then of the outputs.
  Values generic(ValueRange inputs, llvm::ArrayRef<mlir::AffineMap> maps, ValueRange outputs,
                 size_t reduced, llvm::function_ref<Values(ValueRange)> body);
  /// A tensor like `type` whose elements `body` computes from their index.
  Value generate(Type type, llvm::function_ref<Value(Point)> body);
  /// Updates each element of `totals` once for each point of `terms`, in order.
  Values accumulate(ValueRange totals, Point terms,
                    llvm::function_ref<Values(Point index, Point point, ValueRange)> body);

  // Control flow.

  Values loop(const Index &begin, const Index &end, ValueRange initial,
              llvm::function_ref<Values(const Index &, ValueRange)> body);
  /// Loops over the points of `shape` in row-major order.
  Values sweep(Point shape, ValueRange initial, llvm::function_ref<Values(Point, ValueRange)> body);
  /// What `body` gives if all `conditions` hold, and else `otherwise`.
  Values when(Point conditions, ValueRange otherwise, llvm::function_ref<Values()> body);

private:
  Value emitAtom(const Atom &atom);
  Value emitLookup(const Atom &atom);
  Values emitAll(Point index);
  Indices getCounters(Point shape, size_t firstLoop);
};

} // namespace tenon::to_linalg
