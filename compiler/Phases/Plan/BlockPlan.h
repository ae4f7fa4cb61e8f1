#pragma once

#include "Dialect/Tenon/Tenon.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/MapVector.h"

#include <deque>

namespace tenon {

/// The tensors of one block that follow each other in one buffer, each an update of the last.
struct Chain {
  mlir::Value buffer;
  mlir::AffineExpr bytes;
  /// The positions in the block of the first and the last op that need the buffer.
  int64_t start = -1, end = -1;
  /// Whether `buffer` is an allocation of this block, so that the chain could live elsewhere.
  bool isMovable = false;
  /// Whether another chain may point into the buffer.
  bool isLent = false;
  /// If a kernel starts the chain: the result of its launch, and what the launch has become.
  mlir::OpResult origin;
  RunOp writer;
};

/// Knows which buffers a block owns, and for how long, while the block is rewritten op by op.
///
/// A block may overwrite a buffer that it owns once the tensor in it is dead. Every other tensor is
/// borrowed, and only read. No two live tensors share a buffer that anything will write to.
class BlockPlan {
public:
  /// `buffers` says where each root tensor of the function is, and gains this block's.
  BlockPlan(mlir::Block &block, llvm::DenseMap<mlir::Value, mlir::Value> &buffers);

  /// Calls `rewrite` for each op but the terminator. It builds the op's replacement, if any, at the
  /// builder, and returns whether it did.
  void rewriteOps(llvm::function_ref<bool(mlir::Operation *)> rewrite);

  mlir::ImplicitLocOpBuilder &getBuilder() { return builder; }
  mlir::Value getBuffer(mlir::Value tensor) const;

  /// Starts a chain at the current op, in a new buffer.
  Chain *allocate(mlir::AffineExpr bytes);
  /// Starts a chain in a buffer that someone else has chosen.
  Chain *adopt(mlir::Value buffer, mlir::AffineExpr bytes);
  /// Makes `tensor` the chain's next member.
  void append(Chain *chain, mlir::Value tensor);

  /// A chain that holds `tensor` and that the current op may overwrite: the tensor's own if this is
  /// its only remaining use, or else a copy.
  Chain *take(mlir::Value tensor);
  /// Starts a chain at the current op with a copy.
  Chain *copy(mlir::Value tensor);
  Chain *copy(const Chain &source);
  /// The tensors that the block owns and that no op after the current one uses.
  llvm::SmallVector<std::pair<mlir::Value, Chain *>> getDying() const;

  /// Keeps the buffers of `holders` for as long as `users`, which point into them, need theirs.
  void keepAlive(llvm::ArrayRef<Chain *> holders, llvm::ArrayRef<Chain *> users);

  /// The chain of `tensor`, or null if it is borrowed.
  Chain *findChain(mlir::Value tensor) const;

  /// Returns a different chain for each of the tensors that leave the block. Each is movable, by
  /// way of a copy if need be, unless `mayStay` accepts it for its place among them.
  llvm::SmallVector<Chain *> release(mlir::ValueRange tensors,
                                     llvm::function_ref<bool(size_t, Chain *)> mayStay);

  /// Has the movable `chain` live in `buffer` from its start.
  void relocate(Chain *chain, mlir::Value buffer);
  /// The same in the buffer of `target`, if that is free by then, or the kernel that starts `chain`
  /// is the last to read it and can write over it. Returns whether it is.
  bool succeed(Chain *chain, const Chain &target);
  /// Gives the chain of a donated argument its buffer. The argument arrives in `source`, and its
  /// result leaves in `target`, which may turn out to be the same. `source` is never written to.
  void settle(Chain &chain, mlir::Value source, mlir::Value target, bool isResult);
  /// Gets the released `chain` into the buffer of `target`, by a copy only if their lives overlap.
  void deliver(Chain *chain, const Chain &target);

  /// Gives the terminator `operands`, frees the buffers and erases all trace of tensors.
  void finish(mlir::ValueRange operands);

private:
  void emitCopy(mlir::Value source, mlir::Value target, mlir::AffineExpr bytes);

  mlir::Block &block;
  llvm::DenseMap<mlir::Value, mlir::Value> &buffers;
  mlir::ImplicitLocOpBuilder builder;

  /// The block's original ops, which stay until `finish` and so mark positions.
  llvm::SmallVector<mlir::Operation *> ops, replacedOps;
  /// The position of the current op, and that of the last op that uses each root.
  int64_t position = -1;
  llvm::DenseMap<mlir::Value, int64_t> lastUses;
  /// How often the current op uses each root, less the uses that `take` has served.
  llvm::SmallMapVector<mlir::Value, int64_t, 8> currentUses;

  std::deque<Chain> chains;
  llvm::DenseMap<mlir::Value, Chain *> owned;
  /// The holders and the users of each `keepAlive`.
  llvm::SmallVector<std::pair<llvm::SmallVector<Chain *>, llvm::SmallVector<Chain *>>> loans;
};

} // namespace tenon
