// Outside of manual regions, every device holds every tensor whole.
#include "Core/Mesh/Mesh.h"
#include "Core/Ops/Refuse.h"
#include "Phases/Partition/Lowerings.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static Value cutShard(TransferBuilder &b, Value whole, const Tiling &tiling, int64_t deviceCount) {
  Dims shape = tiling.getShardShape(getSizes(whole)), strides = computeStrides(tiling.counts);
  SmallVector<Value> starts;
  for (auto [count, stride, extent] : llvm::zip_equal(tiling.counts, strides, shape)) {
    Devices indices = getPositions(tiling.groups, deviceCount);
    for (int32_t &index : indices)
      index = index / stride % count;
    Value index = b.convert(b.lookUp(indices), IntegerType::get(whole.getContext(), 64));
    starts.push_back(b.apply<MulOp>(index, b.splatLike(index, extent)));
  }
  Value shard = b.dynamicSlice(whole, starts, shape);
  if (tiling.summands.size() == deviceCount)
    return shard;
  return b.keepWhereEqual(b.lookUp(getPositions(tiling.summands, deviceCount)), 0, shard);
}

static Value gatherShards(TransferBuilder &b, Value shard, const Tiling &tiling) {
  auto add = [&](Value x, Value y) { return b.apply<AddOp>(x, y); };
  Value sum = b.allReduce(shard, tiling.summands, {add, /*isArithmetic=*/true});
  return b.join(b.gather(sum, tiling.groups), tiling.counts);
}

namespace {
class ManualLowering {
public:
  ManualLowering(MLIRContext *context, Network &network) : rewriter(context), network(network) {}

  LogicalResult lower(sdy::ManualComputationOp op) {
    if (network.grid.replicas > 1)
      return refuse(op) << " is not supported in a module of several replicas";
    SmallVector<Value> shards(op.getTensors());
    TransferBuilder b(rewriter, op, network);
    b.isDroppable = true;
    for (auto [value, sharding, type] : llvm::zip_equal(shards, op.getInShardings().getShardings(),
                                                        op.getBody().getArgumentTypes())) {
      if (isa<TokenType>(type) && value.getType() == type)
        continue;
      FailureOr<Tiling> tiling = getTiling(op, sharding, value.getType(), type);
      if (failed(tiling))
        return failure();
      auto known = gathered.find(value);
      value = known != gathered.end() && known->second.second == *tiling
                  ? known->second.first->get()
                  : cutShard(b, value, *tiling, network.grid.size());
    }

    Operation *end = ends.emplace_back(getTerminator(op.getBody()));
    rewriter.inlineBlockBefore(&op.getBody().front(), op, shards);
    for (auto [result, sharding, shard] : llvm::zip_equal(
             op.getResults(), op.getOutShardings().getShardings(), end->getOpOperands()))
      if (failed(replaceResult(b, result, sharding, shard)))
        return failure();
    rewriter.eraseOp(op);
    return success();
  }

  void finish() {
    for (Operation *end : ends)
      rewriter.eraseOp(end);
  }

private:
  LogicalResult replaceResult(TransferBuilder &b, OpResult result, sdy::TensorShardingAttr sharding,
                              OpOperand &shard) {
    Value whole = shard.get();
    if (!isa<TokenType>(result.getType()) || whole.getType() != result.getType()) {
      FailureOr<Tiling> tiling = getTiling(cast<sdy::ManualComputationOp>(result.getOwner()),
                                           sharding, result.getType(), whole.getType());
      if (failed(tiling))
        return failure();
      whole = gatherShards(b, whole, *tiling);
      if (whole.getType() != shard.get().getType())
        gathered.try_emplace(whole, &shard, std::move(*tiling));
    }
    rewriter.replaceAllUsesWith(result, whole);
    return success();
  }

  FailureOr<Tiling> getTiling(sdy::ManualComputationOp op, sdy::TensorShardingAttr sharding,
                              Type whole, Type shard) const {
    if (failed(checkTransferable(op, {whole, shard})) || failed(checkTensorType(op, whole)))
      return failure();
    auto tensor = cast<RankedTensorType>(whole);
    FailureOr<Tiling> tiling = Tiling::get(op, sharding, tensor);
    if (failed(tiling))
      return failure();
    int64_t meshSize = tiling->groups.size() * tiling->groups.front().size();
    if (meshSize != network.grid.size())
      return refuse(op) << " has a mesh of " << meshSize << " devices, but the module has "
                        << "mhlo.num_partitions = " << network.grid.partitions;
    if (Type expected = tensor.clone(tiling->getShardShape(tensor.getShape())); shard != expected)
      return refuse(op) << " cuts a " << whole << " into shards of " << expected
                        << ", but its body has " << shard;
    return tiling;
  }

  IRRewriter rewriter;
  Network &network;
  /// What each whole tensor was gathered from. A region that cuts it the same way needs neither
  /// step. The terminators stay meanwhile, so that their operands follow inner regions' inlining.
  DenseMap<Value, std::pair<OpOperand *, Tiling>> gathered;
  SmallVector<Operation *> ends;
};
} // namespace

LogicalResult lowerManualRegions(func::FuncOp function, Network &network) {
  SmallVector<sdy::ManualComputationOp> regions;
  function.walk<WalkOrder::PreOrder>([&](sdy::ManualComputationOp op) { regions.push_back(op); });
  ManualLowering lowering(function.getContext(), network);
  for (sdy::ManualComputationOp op : regions)
    if (failed(lowering.lower(op)))
      return failure();
  lowering.finish();
  return success();
}

LogicalResult stackSignature(func::FuncOp function, Network &network) {
  if (failed(checkTransferable(function, function.getArgumentTypes())) ||
      failed(checkTransferable(function, function.getResultTypes())))
    return failure();
  OpBuilder builder(function.getContext());
  int64_t count = network.grid.size();
  TensorBuilder b(builder, network.id.getDefiningOp()->getNextNode());
  for (BlockArgument argument : function.getArguments()) {
    auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
    RankedTensorType own = getType(argument);
    argument.setType(getStackedType(own, count));
    SmallVector<Value> starts(own.getRank() + 1, b.splatLike(network.id, 0));
    starts.front() = network.id;
    Value row =
        b.pickAlong(b.dynamicSlice(argument, starts, getStackedType(own, 1).getShape()), 0, 0);
    for (OpOperand *use : uses)
      use->set(row);
  }
  Operation *end = getTerminator(function.getBody());
  TransferBuilder transfers(builder, end, network);
  for (OpOperand &result : end->getOpOperands())
    result.set(transfers.gather(result.get(), {llvm::to_vector(llvm::seq<int32_t>(count))}));
  function.setFunctionType(
      builder.getFunctionType(function.front().getArgumentTypes(), end->getOperandTypes()));
  return success();
}

} // namespace tenon
