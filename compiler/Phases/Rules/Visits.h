#pragma once

#include "mlir/IR/Operation.h"

namespace tenon {

/// `transform.foreach` and `transform.foreach_match` hold on to ops that their bodies may erase.
/// This notices before they come to one.
class Visits {
public:
  /// A matcher has accepted `op`, so an action is next.
  void noteMatch(mlir::Operation *op);
  void beginAction(mlir::Operation *action) { held[action] = std::exchange(pending, Places()); }
  mlir::LogicalResult endAction(mlir::Operation *action, mlir::Operation *program);

  void beginLoop(mlir::Operation *loop, llvm::ArrayRef<mlir::Operation *> ops);
  /// `ops` are those of a trip of `loop`, and may have been erased.
  mlir::LogicalResult beginTrip(mlir::Operation *loop, llvm::ArrayRef<mlir::Operation *> ops,
                                mlir::Operation *program);

private:
  /// With the block and the name of each, because a new op may have the address of an erased one.
  using Places = llvm::DenseMap<mlir::Operation *, std::pair<mlir::Block *, mlir::StringAttr>>;
  static bool areAllIn(Places places, mlir::Operation *program, bool mayMove);

  Places pending;
  /// For each loop and action.
  llvm::DenseMap<mlir::Operation *, Places> held;
};

} // namespace tenon
