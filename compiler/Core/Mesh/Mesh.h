// Groups of devices that are given as axes of a mesh.
#pragma once

#include "Core/Mesh/Groups.h"
#include "tenon/Dialect/Sdy.h"
#include "tenon/Dialect/StableHLO.h"

namespace tenon {

/// The ids in each group differ only along the axes, of which the first varies slowest.
mlir::FailureOr<Groups> getMeshGroups(mlir::Operation *op,
                                      stablehlo::ReplicaGroupMeshAxesAttr axes);

/// The size of the region's mesh, or 1 if it has no operand or result to name one.
mlir::FailureOr<int64_t> countDevices(sdy::ManualComputationOp op);

/// How a manual region's axes cut a tensor into shards.
struct Tiling {
  /// Reports a sharding that does not suit its mesh, or `whole`.
  static mlir::FailureOr<Tiling> get(sdy::ManualComputationOp op, sdy::TensorShardingAttr sharding,
                                     mlir::RankedTensorType whole);

  llvm::SmallVector<int64_t> getShardShape(llvm::ArrayRef<int64_t> whole) const;
  llvm::SmallVector<int64_t> getWholeShape(llvm::ArrayRef<int64_t> shard) const;

  bool operator==(const Tiling &) const = default;

  /// The number of shards along each dimension.
  llvm::SmallVector<int64_t> counts;
  /// Each holds all the shards, in row-major order.
  Groups groups;
  /// Each holds terms whose sum is one shard.
  Groups summands;
};

/// An unknown extent stays so, and one that does not divide becomes so.
int64_t divideExtent(int64_t extent, int64_t count);
int64_t multiplyExtent(int64_t extent, int64_t count);

} // namespace tenon
