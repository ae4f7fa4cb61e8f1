#include "pjrt/Shards.h"

#include <atomic>

using namespace tenon::pjrt;

static llvm::Expected<GlobalArray>
gather(const Tiling &tiling, llvm::ArrayRef<PJRT_Buffer *> shards, llvm::ArrayRef<View> tiles) {
  llvm::Expected<View> global = View::allocate(tiling.global);
  if (!global)
    return global.takeError();
  for (auto [tile, device] : llvm::zip_equal(tiles, tiling.owners)) {
    View window = getShard(tiling, *global, device);
    copyElements(tiling.shard, tile.data, tile.strides, window.data, window.strides);
    shards[device]->moveTo(std::move(window));
  }
  return GlobalArray{global->data, {global->storage}};
}

static llvm::Expected<GlobalArray> joinTiles(const Tiling &tiling,
                                             llvm::ArrayRef<PJRT_Buffer *> shards) {
  llvm::SmallVector<View, 4> tiles;
  bool isOneBlock = true;
  for (size_t device : tiling.owners) {
    llvm::Expected<View> tile = shards[device]->read();
    if (!tile)
      return tile.takeError();
    tiles.push_back(std::move(*tile));
    isOneBlock &= tiles.back().strides == tiling.strides &&
                  tiles.back().data == tiles.front().data + tiling.offsets[device];
  }
  if (!isOneBlock)
    return gather(tiling, shards, tiles);
  GlobalArray array{tiles.front().data};
  for (View &tile : tiles)
    if (array.storages.empty() || array.storages.back() != tile.storage)
      array.storages.push_back(std::move(tile.storage));
  return array;
}

/// A library sees one value of each tile. Replicas that have it share its memory from then on, so
/// that the next call compares nothing.
static llvm::Error mergeReplicas(const Tiling &tiling, llvm::ArrayRef<PJRT_Buffer *> shards,
                                 bool *replicasDiffer) {
  for (auto [device, shard] : llvm::enumerate(shards)) {
    size_t owner = tiling.getOwner(device);
    if (owner == device)
      continue;
    View original, replica;
    if (llvm::Error error = shards[owner]->read().moveInto(original))
      return error;
    if (llvm::Error error = shard->read().moveInto(replica))
      return error;
    if (replica.data == original.data && replica.strides == original.strides)
      continue;
    if (areEqual(tiling.shard, original, replica))
      shard->moveTo(std::move(original));
    else if (replicasDiffer)
      *replicasDiffer = true;
    else
      return fail(
          kNoValue,
          "its sharding says that shards {0} and {1} are replicas, but their values differ; "
          "if it comes from shard_map with check_vma=False or from pmap with out_axes=None, "
          "name the axis along which it varies in out_specs or out_axes, or reduce over that",
          owner, device);
  }
  return llvm::Error::success();
}

llvm::Expected<GlobalArray> GlobalArray::assemble(const Tiling &tiling,
                                                  llvm::ArrayRef<PJRT_Buffer *> shards,
                                                  bool *replicasDiffer) {
  for (PJRT_Buffer *shard : shards)
    if (shard->type != tiling.shard)
      return fail(std::errc::invalid_argument, "the buffer is a {0}, expected a {1}",
                  shard->type.str(), tiling.shard.str());
  llvm::Expected<GlobalArray> array = joinTiles(tiling, shards);
  if (array)
    if (llvm::Error error = mergeReplicas(tiling, shards, replicasDiffer))
      return error;
  return array;
}

bool GlobalArray::isExclusive() const {
  if (storages.size() != 1 || storages.front()->isLent() || storages.front().use_count() != 1)
    return false;
  // Another thread may have been reading until just now.
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}
