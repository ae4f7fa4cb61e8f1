#include "Core/Mesh/Grid.h"

#include "Core/Mesh/Mesh.h"
#include "Core/Ops/Effects.h"
#include "Core/Ops/Refuse.h"
#include "tenon/Dialect/Sdy.h"
#include "tenon/Dialect/StableHLO.h"
#include "tenon/JaxAttributes.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static int64_t getCount(ModuleOp module, StringRef name) {
  auto count = module->getAttrOfType<IntegerAttr>(name);
  return count && count.getValue().sgt(1) ? count.getValue().getLimitedValue(INT32_MAX) : 1;
}

Grid::Grid(Operation *op) {
  auto module = isa<ModuleOp>(op) ? cast<ModuleOp>(op) : op->getParentOfType<ModuleOp>();
  replicas = getCount(module, kReplicasAttrName);
  partitions = getCount(module, kPartitionsAttrName);
}

LogicalResult takePartitionsFromMeshes(ModuleOp module) {
  if (Grid(module).size() > 1)
    return success();
  int64_t count = 1;
  WalkResult walked = module.walk([&](sdy::ManualComputationOp op) -> WalkResult {
    FailureOr<int64_t> own = countDevices(op);
    count = std::max(count, own.value_or(1));
    return LogicalResult(own);
  });
  if (count > 1)
    module->setAttr(kPartitionsAttrName, Builder(module).getI32IntegerAttr(count));
  return failure(walked.wasInterrupted());
}

bool involvesDevices(Operation *op) {
  return isa<AllGatherOp, AllReduceOp, AllToAllOp, CollectiveBroadcastOp, CollectivePermuteOp,
             CollectiveReduceOp, CrossReplicaSumOp, ReduceScatterOp, ReplicaIdOp, PartitionIdOp,
             SendOp, RecvOp>(op);
}

bool marksManualRegion(Operation *op) {
  auto call = dyn_cast<CustomCallOp>(op);
  // The op may be unverified.
  return call && call.getProperties().call_target_name &&
         llvm::is_contained({"SPMDFullToShardShape", "SPMDShardToFullShape",
                             "xla.sdy.GlobalToLocalShape", "xla.sdy.LocalToGlobalShape"},
                            call.getCallTargetName());
}

static bool isCallbackOnShards(Operation *op) {
  auto call = dyn_cast<CustomCallOp>(op);
  return call && call.getCallTargetName() == "xla_ffi_partitioned_python_cpu_callback";
}

FailureOr<bool> isPerDevice(func::FuncOp entry) {
  if (Grid(entry).size() == 1)
    return false;
  llvm::SetVector<Operation *> reached;
  reached.insert(entry);
  bool found = false;
  auto visit = [&](Operation *op) -> WalkResult {
    if (marksManualRegion(op))
      return refuse(op) << " is not supported on several devices, except to mark a manual region "
                        << "among the partitions of one replica";
    if (isCallbackOnShards(op))
      return op->emitError("a callback with partitioned=True is not supported outside shard_map, "
                           "where every device has whole arrays; move it into one, or leave the "
                           "option out");
    if (func::FuncOp callee = getCallee(op))
      reached.insert(callee);
    found |= involvesDevices(op);
    return isa<sdy::ManualComputationOp>(op) ? WalkResult::skip() : WalkResult::advance();
  };
  for (size_t i = 0; i < reached.size(); ++i)
    if (reached[i]->walk<WalkOrder::PreOrder>(visit).wasInterrupted())
      return failure();
  return found;
}

RankedTensorType getStackedType(Type type, int64_t count) {
  auto tensor = cast<RankedTensorType>(type);
  SmallVector<int64_t> shape = {count};
  llvm::append_range(shape, tensor.getShape());
  return RankedTensorType::get(shape, tensor.getElementType());
}

} // namespace tenon
