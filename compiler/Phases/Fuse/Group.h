#pragma once

#include "Core/Index/Index.h"
#include "Phases/Fuse/Storage.h"

#include "llvm/ADT/MapVector.h"

namespace tenon {

/// Stored ops that will be computed in one pass over one space.
struct StagePlan {
  KernelKind kind;
  /// The op that gives the stage its kind and its space.
  mlir::Operation *lead;
  /// Producers before their users.
  llvm::SmallVector<mlir::Operation *> roots;
  /// The buffers that are read, and whether always at the row-major position being computed.
  llvm::MapVector<mlir::Value, bool> reads;
  /// Instructions per point, as a measure of the code's size.
  double cost = 0;
  /// Whether it is a loop that reads its buffers in order, if a little ahead or behind.
  bool isStencil = false;
};

/// The ops that will be one kernel. With more than one stage, it is a row kernel.
struct Group {
  llvm::SmallVector<StagePlan, 1> stages;
  /// The number of independent rows, where a reduction, scan or product has fixed it.
  std::optional<Index> rows;
  /// For the groups that it reads and has not joined, an op of theirs and why.
  llvm::SmallVector<std::pair<mlir::Operation *, const Reason *>, 0> apart;
};

/// Whether two groups can be joined in some way.
struct Verdict {
  Verdict(bool mayJoin) : mayJoin(mayJoin) {}
  Verdict(const Reason &reason) : reason(&reason) {}

  bool mayJoin = false;
  /// Why not. Null if that way is not meant for such groups.
  const Reason *reason = nullptr;
};

/// Makes groups, and knows which can be joined. Whether the order of execution allows it is the
/// caller's concern.
class Grouper {
public:
  Grouper(const Storage &storage, const Tuning &tuning) : storage(storage), tuning(tuning) {}

  Group start(mlir::Operation *root);

  /// Whether one pass can compute both, `later` finding what it needs of `earlier` in registers.
  Verdict canShareStage(const Group &earlier, const Group &later);
  void shareStage(Group &earlier, Group &later);

  /// Whether `later` needs, for each row, only that row of `earlier`.
  Verdict canShareRows(const Group &earlier, const Group &later);
  /// The same where there are products, which repack rhs for each block of rows, and so join only
  /// to keep a large tensor out of main memory.
  Verdict canShareRowsWithProducts(const Group &earlier, const Group &later);
  void shareRows(Group &earlier, Group &later);

private:
  /// Calls `visit` for each load that computing `root` makes, with the position being computed
  /// and its row among `rows`. The position is absent where the load is not tied to one.
  double
  traceRoot(mlir::Operation *root, const Index &rows,
            llvm::function_ref<void(const Place &, std::optional<Place>, const Index &)> visit);
  bool fitsSpace(const StagePlan &host, const StagePlan &guest);
  Verdict hasRows(const Group &group, const Index &rows);
  Verdict repaysRowBlocks(mlir::Operation *product, mlir::Operation *first, double passed);
  Verdict staysInRows(const Group &earlier, const Group &later);

  const Storage &storage;
  const Tuning &tuning;
  IndexContext context;
};

} // namespace tenon
