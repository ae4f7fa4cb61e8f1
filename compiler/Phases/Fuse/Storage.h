#pragma once

#include "Core/Ops/Reason.h"
#include "Core/Ops/Tuning.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tenon {

/// The tensor whose buffer `tensor` is a reshape of, or `tensor` itself.
mlir::Value lookThroughReshapes(mlir::Value tensor);

/// The first step of fusion: which ops' results go to memory, and which ops are computed again
/// inside each kernel that reads them. A view can be both.
struct Storage {
  /// Without `fuse`, nothing but constants and reshapes is inlined.
  static Storage decide(mlir::func::FuncOp function, const Tuning &tuning, bool fuse);

  llvm::DenseSet<mlir::Operation *> stored;
  llvm::DenseSet<mlir::Operation *> inlined;
  /// The dynamic slices that an update reads from the very buffer that it writes, with that update.
  llvm::DenseSet<std::pair<mlir::Operation *, mlir::Operation *>> readInPlace;
  /// Why an op that a reader could have computed is stored.
  llvm::DenseMap<mlir::Operation *, const Reason *> reasons;
};

} // namespace tenon
