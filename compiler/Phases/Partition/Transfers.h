// Builds the ops by which one device's code reaches the others'.
#pragma once

#include "Core/Mesh/Grid.h"
#include "Core/Mesh/Groups.h"
#include "Core/Ops/Builder.h"
#include "Core/Ops/Tuning.h"
#include "Dialect/Tenon/KernelTable.h"

namespace tenon {

/// What all the transfers of one function share.
struct Network {
  Network(mlir::func::FuncOp function, Tuning::Transfers tuning);

  Grid grid;
  Tuning::Transfers tuning;
  /// This device's number, an i32.
  mlir::Value id;
  int64_t collectiveCount = 0;
  /// The handle of each channel of `send` and `recv`, and the first op that uses it.
  llvm::MapVector<int64_t, mlir::Operation *> channels;
};

/// All tensors are static, and all the groups of one transfer have one size.
class TransferBuilder : public TensorBuilder {
public:
  /// Builds before `op`, which messages about the transfers then name.
  TransferBuilder(mlir::OpBuilder &builder, mlir::Operation *op, Network &network);

  /// This device's entry of `table`, an i32.
  Value lookUp(llvm::ArrayRef<int32_t> table);
  /// `value` on the devices where the two scalars are equal, and elsewhere zeros or `otherwise`.
  Value keepWhereEqual(Value left, Value right, Value value, Value otherwise = {});
  Value keepWhereEqual(Value left, int64_t right, Value value, Value otherwise = {});

  /// The `count` equal pieces along `dim`, stacked.
  Value split(Value value, int64_t dim, int64_t count);
  /// Puts stacked pieces side by side, in row-major order, with `counts` along the dimensions.
  Value join(Value pieces, Ints counts);
  Value join(Value pieces, int64_t dim);

  /// The values of all the group's members, stacked. Zeros on a device that is in no group.
  Value gather(Value value, const Groups &groups);
  /// Like `gather`, but takes from each member only the piece at this device's position.
  Value scatter(Value pieces, const Groups &groups);
  /// The value of this device's entry in `sources`. Zeros where that is -1.
  Value route(Value value, llvm::ArrayRef<int32_t> sources);
  void send(Value value, llvm::ArrayRef<int32_t> targets, int64_t channel);
  Value receive(Type type, llvm::ArrayRef<int32_t> sources, int64_t channel);

  struct Combiner {
    llvm::function_ref<Value(Value, Value)> apply;
    /// It adds or multiplies values of any type, so narrow floats can be widened for it.
    bool isArithmetic;
  };
  /// Combines stacked pieces in their order, by a tree that depends only on their number.
  Value fold(Value pieces, Combiner combine);
  /// Every member of a group gets the same bits. These groups may differ in size.
  Value allReduce(Value value, const Groups &groups, Combiner combine);

  /// The program does not order the transfers, so one whose result is unused may be dropped.
  bool isDroppable = false;

protected:
  Network &network;

private:
  Value reshapeTo(Value value, Ints sizes) { return reshape(value, getShape(sizes)); }
  Value share(RuntimeKernel kernel, Value value, Type piece, const Groups &groups);
  Value allReduceEqual(Value value, const Groups &groups, Combiner combine);
  mlir::ValueRange call(RuntimeKernel kernel, mlir::ValueRange operands, mlir::TypeRange results,
                        Type message, llvm::ArrayRef<int32_t> devices,
                        std::optional<int64_t> channel = std::nullopt);

  std::string subject;
};

} // namespace tenon
