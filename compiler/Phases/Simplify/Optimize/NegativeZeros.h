// Adding +0 changes one value, -0. This finds the tensors that cannot hold it.
#pragma once

#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseSet.h"

namespace tenon {

class NegativeZeros {
public:
  /// The arguments of loop bodies among `checked` hold no -0 on a loop's first trip.
  NegativeZeros(mlir::Operation *root, const llvm::DenseSet<mlir::Value> &checked);

  bool mayBeIn(mlir::Value tensor) const { return holders.contains(tensor); }

private:
  bool mayReturn(mlir::Operation *op) const;
  void add(mlir::Value tensor, bool mayHold);

  llvm::DenseSet<mlir::Value> holders;
};

/// Whether every element of `tensor` is seen to be 0, and for floats +0.
bool isAllZeros(mlir::Value tensor);

} // namespace tenon
