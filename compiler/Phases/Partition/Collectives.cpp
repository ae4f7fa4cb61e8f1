// Each collective is a transfer between ordinary ops, which fuse with their neighbours as usual.
#include "Core/Ops/Reducers.h"
#include "Core/Ops/Refuse.h"
#include "Phases/Partition/Lowerings.h"
#include "runtime/devices/device.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {
/// Builds the results of one op.
class Lowering : TransferBuilder {
public:
  Lowering(OpBuilder &builder, Operation *op, Network &network)
      : TransferBuilder(builder, op, network), op(op) {}

  FailureOr<SmallVector<Value>> run() {
    if (isa<ReplicaIdOp, PartitionIdOp>(op))
      return SmallVector<Value>{getId()};
    FailureOr<Groups> found = getGroups(op);
    if (failed(found) || failed(checkTransferable(op, op->getOperandTypes())) ||
        failed(checkTransferable(op, op->getResultTypes())))
      return failure();
    groups = std::move(*found);
    if (isa<SendOp, RecvOp>(op))
      return lowerChannel();
    if (groups.empty() && !isa<CollectivePermuteOp>(op))
      return refuse(op) << " has no device in any group";
    SmallVector<Value> values;
    for (OpResult result : op->getResults()) {
      if (failed(checkShape(result)))
        return failure();
      values.push_back(lower(result));
    }
    return values;
  }

private:
  Value getId() {
    Devices ids;
    for (int64_t device : llvm::seq(network.grid.size()))
      ids.push_back(isa<ReplicaIdOp>(op) ? device / network.grid.partitions
                                         : device % network.grid.partitions);
    return convert(lookUp(ids), getElementType(op->getResult(0)));
  }

  LogicalResult checkShape(OpResult result) const {
    if (!isa<AllGatherOp, AllToAllOp, ReduceScatterOp>(op))
      return success();
    Value operand = op->getOperand(result.getResultNumber());
    int64_t size = groups.front().size();
    auto all = dyn_cast<AllToAllOp>(op);
    if (ArrayRef(getResultShape(op, getSizes(operand), size)) == getSizes(result) &&
        (!all || all.getSplitCount() == size))
      return success();
    return refuse(op) << " cannot turn " << operand.getType() << " into " << result.getType()
                      << " in groups of " << size;
  }

  Value lower(OpResult result) {
    unsigned index = result.getResultNumber();
    // A reducer may take wider elements.
    Value value = convert(op->getOperand(index), getElementType(result));
    auto combineTwo = [&](Value left, Value right) { return combine(left, right); };
    Combiner reducer{combineTwo, reducesBy<AddOp>() || reducesBy<MulOp>()};
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](AllGatherOp all) { return join(gather(value, groups), all.getAllGatherDim()); })
        .Case([&](AllToAllOp all) {
          Value pieces = split(value, all.getSplitDimension(), all.getSplitCount());
          return join(scatter(pieces, groups), all.getConcatDimension());
        })
        .Case([&](ReduceScatterOp reduce) {
          Value pieces = split(value, reduce.getScatterDimension(), groups.front().size());
          return fold(scatter(pieces, groups), reducer);
        })
        .Case([&](CollectivePermuteOp) { return route(value, getPartners(/*side=*/1)); })
        .Case([&](CollectiveBroadcastOp all) {
          return all.getHasDynamicRoot() ? pickAt(gather(value, groups), getRoot(index))
                                         : route(value, getFirstMembers());
        })
        .Case([&](CollectiveReduceOp reduce) {
          Value position = lookUp(getPositions(groups, network.grid.size()));
          Value root = reduce.getHasDynamicRoot() ? getRoot(index) : splatLike(position, 0);
          return keepWhereEqual(position, root, allReduce(value, groups, reducer));
        })
        .Default([&](Operation *) { return allReduce(value, groups, reducer); });
  }

  template <typename ElementOp>
  bool reducesBy() const {
    if (isa<CrossReplicaSumOp>(op))
      return std::is_same_v<ElementOp, AddOp>;
    return op->getNumRegions() &&
           isa_and_present<ElementOp>(Reducer(op->getRegion(0)).getCombiner());
  }

  Value combine(Value left, Value right) {
    if (reducesBy<AddOp>())
      return apply<AddOp>(left, right);
    if (reducesBy<MulOp>())
      return apply<MulOp>(left, right);
    auto map = MapOp::create(builder, loc, left.getType(), ValueRange{left, right},
                             getOtherDims(getRank(left), {}));
    IRMapping copies;
    op->getRegion(0).cloneInto(&map.getComputation(), copies);
    return map;
  }

  Value getRoot(unsigned index) { return pickAlong(op->getOperands().back(), 0, index); }

  Value pickAt(Value pieces, Value position) {
    SmallVector<Value> starts(getRank(pieces), splatLike(position, 0));
    Dims sizes(getSizes(pieces));
    starts.front() = position;
    sizes.front() = 1;
    return pickAlong(dynamicSlice(pieces, starts, sizes), 0, 0);
  }

  Devices getFirstMembers() const {
    Devices first(network.grid.size(), -1);
    for (const Devices &group : groups)
      for (int32_t device : group)
        first[device] = group.front();
    return first;
  }

  /// For each device, the other of the pair in which it is the source (side 0) or the target.
  Devices getPartners(int side) const {
    Devices partners(network.grid.size(), -1);
    for (const Devices &pair : groups)
      partners[pair[side]] = pair[1 - side];
    return partners;
  }

  static TypeRange getPayload(Operation *op) {
    return (isa<SendOp>(op) ? TypeRange(op->getOperands()) : TypeRange(op->getResults()))
        .drop_back();
  }

  FailureOr<SmallVector<Value>> lowerChannel() {
    if (groups.empty())
      return refuse(op) << " needs source_target_pairs";
    int64_t handle = op->getAttrOfType<ChannelHandleAttr>("channel_handle").getHandle();
    auto *entry = network.channels.insert({handle, op}).first;
    int64_t channel = entry - network.channels.begin();
    if (channel >= TENON_CHANNEL_LIMIT - TENON_CHANNEL_FIRST_SEND)
      return refuse(op) << " needs one channel more than the limit of " << channel;
    if (getPayload(entry->second) != getPayload(op))
      return refuse(op) << " carries (" << getPayload(op) << ") on channel " << handle
                        << ", which elsewhere carries (" << getPayload(entry->second) << ")";
    SmallVector<Value> results;
    if (auto sender = dyn_cast<SendOp>(op))
      for (Value input : sender.getInputs())
        send(input, getPartners(/*side=*/0), channel);
    else
      for (Type type : getPayload(op))
        results.push_back(receive(type, getPartners(/*side=*/1), channel));
    results.push_back(
        AfterAllOp::create(builder, loc, op->getResults().back().getType(), ValueRange()));
    return results;
  }

  Operation *op;
  Groups groups;
};
} // namespace

LogicalResult lowerCollectives(func::FuncOp function, Network &network) {
  SmallVector<Operation *> ops;
  WalkResult walk = function.walk([&](Operation *op) -> WalkResult {
    if (!involvesDevices(op))
      return WalkResult::advance();
    ops.push_back(op);
    // How often a reducer runs is not the same on all devices.
    for (Operation *outer = op->getParentOp(); outer != function; outer = outer->getParentOp())
      if (!isControlFlow(outer) && (isa<AsyncStartOp>(outer) || !isPure(op)))
        return refuse(op) << " is not supported inside '" << outer->getName() << "'";
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  OpBuilder builder(function.getContext());
  for (Operation *op : ops) {
    FailureOr<SmallVector<Value>> values = Lowering(builder, op, network).run();
    if (failed(values))
      return failure();
    op->replaceAllUsesWith(*values);
    // The network remembers these.
    if (!isa<SendOp, RecvOp>(op))
      op->erase();
  }
  function.walk([](Operation *op) {
    if (isa<SendOp, RecvOp>(op))
      op->erase();
  });
  return success();
}

} // namespace tenon
