#include "Core/Mesh/Mesh.h"

#include "Core/Ops/Refuse.h"
#include "runtime/devices/device.h"

using namespace mlir;

namespace tenon {
namespace {

/// An axis, or a factor of one. The mesh's places are numbered in row-major order.
struct Axis {
  int64_t stride, size;
};

class Mesh {
public:
  /// `given` is either dialect's mesh, or the name of one. Errors are reported at `op`.
  static FailureOr<Mesh> get(Operation *op, Attribute given) {
    if (auto name = dyn_cast<SymbolRefAttr>(given))
      if (auto named = SymbolTable::lookupNearestSymbolFrom<sdy::MeshOp>(op, name))
        given = named.getMesh();
    Mesh mesh(op);
    if (auto typed = dyn_cast<sdy::MeshAttr>(given))
      return mesh.read(typed.getAxes(), typed.getDeviceIds());
    auto typed = dyn_cast<stablehlo::MeshAttr>(given);
    if (!typed)
      return refuse(op) << " needs a mesh, and " << given << " is none";
    SmallVector<int64_t> ids;
    if (DenseIntElementsAttr table = typed.getDeviceIds())
      for (const APInt &id : llvm::make_range(
               table.begin(), table.begin() + std::min<int64_t>(table.size(), kTooMany)))
        ids.push_back(id.getLimitedValue(kTooMany));
    return mesh.read(typed.getAxes(), ids);
  }

  template <typename AxisRef>
  LogicalResult addAxis(AxisRef reference, SmallVectorImpl<Axis> &list) const {
    auto found = axes.find(reference.getName());
    if (found == axes.end())
      return refuse(op) << " names the axis \"" << reference.getName()
                        << "\", which its mesh lacks";
    Axis &axis = list.emplace_back(found->second);
    auto factor = reference.getSubAxisInfo();
    if (!factor)
      return success();
    int64_t before = factor.getPreSize(), size = factor.getSize();
    if (before < 1 || size < 1 || axis.size % before != 0 || axis.size / before % size != 0)
      return refuse(op) << " names " << reference << ", which is no factor of " << axis.size;
    axis = {axis.stride * (axis.size / before / size), size};
    return success();
  }

  FailureOr<Groups> group(ArrayRef<Axis> along) const {
    SmallVector<int64_t> offsets = {0};
    for (Axis axis : along) {
      if (offsets.size() * axis.size > ids.size())
        return refuseOverlap();
      for (int64_t outer : std::exchange(offsets, {}))
        for (int64_t inner : llvm::seq(axis.size))
          offsets.push_back(outer + inner * axis.stride);
    }
    Groups groups;
    llvm::BitVector free(ids.size(), true);
    for (int first = 0; (first = free.find_first()) >= 0;) {
      groups.emplace_back();
      for (int64_t offset : offsets) {
        size_t place = first + offset;
        if (place >= ids.size() || !free.test(place))
          return refuseOverlap();
        free.reset(place);
        groups.back().push_back(ids[place]);
      }
    }
    return groups;
  }

  int64_t size() const { return ids.size(); }

private:
  static constexpr int64_t kTooMany = TENON_MAX_DEVICES + 1;

  explicit Mesh(Operation *op) : op(op) {}

  LogicalResult refuseOverlap() const { return refuse(op) << " names axes that overlap"; }

  template <typename AxisAttr>
  FailureOr<Mesh> read(ArrayRef<AxisAttr> named, ArrayRef<int64_t> given) {
    int64_t count = 1;
    for (AxisAttr axis : llvm::reverse(named)) {
      if (axis.getSize() < 1 || axis.getSize() > TENON_MAX_DEVICES / count)
        return refuse(op) << " needs a mesh of 1 to " << TENON_MAX_DEVICES << " devices";
      if (!axes.try_emplace(axis.getName(), Axis{count, axis.getSize()}).second)
        return refuse(op) << " has a mesh with two axes named \"" << axis.getName() << "\"";
      count *= axis.getSize();
    }
    auto inOrder = llvm::to_vector(llvm::seq(count));
    if (!given.empty() &&
        !std::is_permutation(given.begin(), given.end(), inOrder.begin(), inOrder.end()))
      return refuse(op) << " needs a mesh whose device ids are those below " << count;
    llvm::append_range(ids, given.empty() ? ArrayRef(inOrder) : given);
    return *this;
  }

  Operation *op;
  DenseMap<StringRef, Axis> axes;
  /// The id at each place.
  Devices ids;
};

} // namespace

FailureOr<Groups> getMeshGroups(Operation *op, stablehlo::ReplicaGroupMeshAxesAttr axes) {
  FailureOr<Mesh> mesh = Mesh::get(op, axes.getMesh());
  if (failed(mesh))
    return failure();
  SmallVector<Axis> along;
  for (Attribute entry : axes.getAxes()) {
    auto reference = dyn_cast<stablehlo::AxisRefAttr>(entry);
    if (!reference)
      return refuse(op) << " needs axes of its mesh, and " << entry << " is none";
    if (failed(mesh->addAxis(reference, along)))
      return failure();
  }
  return mesh->group(along);
}

FailureOr<int64_t> countDevices(sdy::ManualComputationOp op) {
  auto shardings = op.getOutShardings().getShardings();
  if (shardings.empty())
    shardings = op.getInShardings().getShardings();
  if (shardings.empty())
    return 1;
  FailureOr<Mesh> mesh = Mesh::get(op, shardings.front().getMeshOrRef());
  if (failed(mesh))
    return failure();
  return mesh->size();
}

FailureOr<Tiling> Tiling::get(sdy::ManualComputationOp op, sdy::TensorShardingAttr sharding,
                              RankedTensorType whole) {
  FailureOr<Mesh> mesh = Mesh::get(op, sharding.getMeshOrRef());
  if (failed(mesh))
    return failure();
  if (sharding.getDimShardings().size() != whole.getRank())
    return refuse(op) << " has the sharding " << sharding << " for a " << whole;
  if (!sharding.getReduction().empty())
    return refuse(op) << " is not supported with unreduced axes that combine by "
                      << sharding.getReduction();
  // Along the other axes, every device holds everything.
  auto addManual = [&](ArrayRef<sdy::AxisRefAttr> references, SmallVectorImpl<Axis> &axes) {
    return success(llvm::all_of(references, [&](sdy::AxisRefAttr reference) {
      return !llvm::is_contained(op.getManualAxes().getValue(), reference.getName()) ||
             succeeded(mesh->addAxis(reference, axes));
    }));
  };
  Tiling tiling;
  SmallVector<Axis> cutting, unreduced;
  for (auto [dimension, extent] : llvm::zip(sharding.getDimShardings(), whole.getShape())) {
    size_t first = cutting.size();
    if (failed(addManual(dimension.getAxes(), cutting)))
      return failure();
    FailureOr<Groups> along = mesh->group(ArrayRef(cutting).drop_front(first));
    if (failed(along))
      return failure();
    int64_t count = tiling.counts.emplace_back(along->front().size());
    if (ShapedType::isStatic(extent) && extent % count != 0)
      return refuse(op) << " cannot cut a dimension of size " << extent << " of a " << whole
                        << " into " << count << " equal shards";
  }
  if (failed(addManual(sharding.getUnreducedAxes(), unreduced)) ||
      failed(mesh->group(llvm::to_vector(llvm::concat<Axis>(cutting, unreduced)))))
    return failure();
  FailureOr<Groups> groups = mesh->group(cutting), summands = mesh->group(unreduced);
  if (failed(groups) || failed(summands))
    return failure();
  tiling.groups = std::move(*groups);
  tiling.summands = std::move(*summands);
  return tiling;
}

SmallVector<int64_t> Tiling::getShardShape(ArrayRef<int64_t> whole) const {
  SmallVector<int64_t> shape(whole);
  for (auto [extent, count] : llvm::zip(shape, counts))
    extent = divideExtent(extent, count);
  return shape;
}

SmallVector<int64_t> Tiling::getWholeShape(ArrayRef<int64_t> shard) const {
  SmallVector<int64_t> shape(shard);
  for (auto [extent, count] : llvm::zip(shape, counts))
    extent = multiplyExtent(extent, count);
  return shape;
}

int64_t divideExtent(int64_t extent, int64_t count) {
  return ShapedType::isStatic(extent) && extent % count == 0 ? extent / count
                                                             : ShapedType::kDynamic;
}

int64_t multiplyExtent(int64_t extent, int64_t count) {
  if (ShapedType::isDynamic(extent))
    return extent;
  return std::min<uint64_t>(llvm::SaturatingMultiply<uint64_t>(extent, count), INT64_MAX);
}

} // namespace tenon
