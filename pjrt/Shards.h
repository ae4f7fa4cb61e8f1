// Between the devices' shards and the global arrays that a library takes and returns.
#pragma once

#include "pjrt/Buffer.h"
#include "pjrt/Tiling.h"

namespace tenon::pjrt {

/// A dense array, and the storage that it lies in.
struct GlobalArray {
  /// Takes one shard for each device. If they are not one block already, they are copied into one
  /// and stay there, so that the next call copies nothing. Replicas that differ are refused,
  /// unless there is `replicasDiffer` to set. The array then has the first one's values.
  static llvm::Expected<GlobalArray>
  assemble(const Tiling &tiling, llvm::ArrayRef<PJRT_Buffer *> shards, bool *replicasDiffer);

  /// Whether nobody else can see the elements.
  bool isExclusive() const;

  char *data = nullptr;
  llvm::SmallVector<std::shared_ptr<Storage>, 1> storages;
};

/// The window of `global` that a device holds.
inline View getShard(const Tiling &tiling, const View &global, size_t device) {
  return {global.storage, global.data + tiling.offsets[device], tiling.strides};
}

} // namespace tenon::pjrt
