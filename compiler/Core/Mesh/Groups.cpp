#include "Core/Mesh/Groups.h"

#include "Core/Mesh/Grid.h"
#include "Core/Mesh/Mesh.h"
#include "Core/Ops/Refuse.h"
#include "runtime/devices/device.h"
#include "tenon/Dialect/StableHLO.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {
/// What an op's ids count, and so which devices a group of them stands for.
enum class Mode : uint8_t { CrossReplica, CrossPartition, CrossReplicaAndPartition, Flattened };
} // namespace

static Mode getMode(Operation *op, Grid grid) {
  auto channel = op->getAttrOfType<ChannelHandleAttr>("channel_handle");
  bool hasChannel = channel && channel.getHandle() > 0;
  // Every send has a channel, and the specification does not say what its ids count.
  if (isa<SendOp, RecvOp>(op))
    return grid.partitions > 1 && (hasChannel || grid.replicas == 1) ? Mode::CrossPartition
                                                                     : Mode::CrossReplica;
  if (!hasChannel)
    return Mode::CrossReplica;
  if (op->hasAttr("use_global_device_ids"))
    return Mode::Flattened;
  return isa<AllGatherOp, AllReduceOp, ReduceScatterOp>(op) ? Mode::CrossReplicaAndPartition
                                                            : Mode::CrossPartition;
}

static Groups readTable(DenseIntElementsAttr table) {
  Groups groups;
  for (auto [position, id] : llvm::enumerate(table.getValues<int64_t>())) {
    if (position % table.getType().getShape().back() == 0)
      groups.emplace_back();
    // -1 fills the rows of short groups.
    if (id != -1)
      groups.back().push_back(std::clamp<int64_t>(id, -1, INT32_MAX));
  }
  llvm::erase_if(groups, std::mem_fn(&Devices::empty));
  return groups;
}

static FailureOr<Groups> readIds(Operation *op, int64_t count) {
  if (isa<CollectivePermuteOp, SendOp, RecvOp>(op)) {
    auto pairs = op->getAttrOfType<DenseIntElementsAttr>("source_target_pairs");
    return pairs ? readTable(pairs) : Groups();
  }
  Attribute groups = op->getAttr("replica_groups");
  if (auto axes = dyn_cast<ReplicaGroupMeshAxesAttr>(groups))
    return getMeshGroups(op, axes);
  auto table = cast<DenseIntElementsAttr>(groups);
  return table.empty() ? Groups{llvm::to_vector(llvm::seq<int32_t>(count))} : readTable(table);
}

static void addDevices(Groups &groups, const Devices &ids, Mode mode, Grid grid) {
  auto add = [&](int64_t first, int64_t step) {
    for (int32_t id : ids)
      groups.back().push_back(first + id * step);
  };
  int64_t copies = mode == Mode::Flattened        ? 1
                   : mode == Mode::CrossPartition ? grid.replicas
                                                  : grid.partitions;
  for (int64_t copy : llvm::seq(copies)) {
    if (copy == 0 || mode != Mode::CrossReplicaAndPartition)
      groups.emplace_back();
    if (mode == Mode::Flattened || mode == Mode::CrossPartition)
      add(copy * grid.partitions, 1);
    else
      add(copy, grid.partitions);
  }
}

FailureOr<Groups> getGroups(Operation *op) {
  Grid grid(op);
  if (grid.size() > TENON_MAX_DEVICES)
    return refuse(op) << " is for " << grid.size() << " devices; the limit is "
                      << TENON_MAX_DEVICES;
  Mode mode = getMode(op, grid);
  auto [count, noun] = mode == Mode::Flattened        ? std::pair(grid.size(), "device")
                       : mode == Mode::CrossPartition ? std::pair(grid.partitions, "partition")
                                                      : std::pair(grid.replicas, "replica");
  FailureOr<Groups> ids = readIds(op, count);
  if (failed(ids))
    return failure();
  Groups groups;
  llvm::BitVector named(count);
  for (const Devices &group : *ids) {
    for (int32_t id : group) {
      if (id < 0 || id >= count)
        return refuse(op) << " names " << noun << " " << id << ", but the module has " << count;
      named.set(id);
    }
    addDevices(groups, group, mode, grid);
  }
  if (!isa<AllGatherOp, AllReduceOp, AllToAllOp, CrossReplicaSumOp, ReduceScatterOp>(op))
    return groups;
  if (!named.all() || llvm::sum_of(llvm::map_range(*ids, std::mem_fn(&Devices::size))) != count)
    return refuse(op) << " must have each of the module's " << count << " " << noun
                      << "s in just one group";
  return groups;
}

Devices getPositions(const Groups &groups, int64_t count) {
  Devices positions(count, -1);
  for (const Devices &group : groups)
    for (auto [position, device] : llvm::enumerate(group))
      positions[device] = position;
  return positions;
}

SmallVector<int64_t> getResultShape(Operation *op, ArrayRef<int64_t> shape, int64_t size) {
  SmallVector<int64_t> result(shape);
  if (auto scatter = dyn_cast<ReduceScatterOp>(op))
    result[scatter.getScatterDimension()] =
        divideExtent(result[scatter.getScatterDimension()], size);
  if (auto gather = dyn_cast<AllGatherOp>(op))
    result[gather.getAllGatherDim()] = multiplyExtent(result[gather.getAllGatherDim()], size);
  if (auto all = dyn_cast<AllToAllOp>(op)) {
    result[all.getSplitDimension()] = divideExtent(result[all.getSplitDimension()], size);
    result[all.getConcatDimension()] = multiplyExtent(result[all.getConcatDimension()], size);
  }
  return result;
}

} // namespace tenon
