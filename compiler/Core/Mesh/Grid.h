// The devices that a module is written for.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace tenon {

/// Marks a module whose entry is written for one device's arguments. Callers pass those of all
/// devices, stacked along a new first dimension, and get the results likewise.
inline constexpr llvm::StringLiteral kPerDeviceAttrName = "tenon.per_device";
/// Marks a module that must run once on each device. Ranks compare it, for it is the code's hash.
inline constexpr llvm::StringLiteral kFingerprintAttrName = "tenon.fingerprint";

/// Device `replica * partitions + partition` is that partition of that replica.
struct Grid {
  /// That of the module which is `op`, or holds it.
  explicit Grid(mlir::Operation *op);

  int64_t size() const { return replicas * partitions; }

  int64_t replicas, partitions;
};

/// JAX leaves `mhlo.num_partitions` at 1 if only an abstract mesh says how many devices there are.
/// This gives such a module as many as its manual regions have.
mlir::LogicalResult takePartitionsFromMeshes(mlir::ModuleOp module);

/// Whether the op is a collective, a transfer between devices, or a device's id.
bool involvesDevices(mlir::Operation *op);

/// Whether the op is a custom call that cuts tensors into shards, or joins those.
bool marksManualRegion(mlir::Operation *op);

/// Whether there are several devices, and `entry` involves them outside of manual regions.
mlir::FailureOr<bool> isPerDevice(mlir::func::FuncOp entry);

/// `type` with a first dimension of `count` before its own.
mlir::RankedTensorType getStackedType(mlir::Type type, int64_t count);

} // namespace tenon
