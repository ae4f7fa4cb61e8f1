#pragma once

#include "Targets/Cpu/Loops/Nest.h"

namespace tenon {

/// The loops that walk a nest's space.
struct Schedule {
  /// Dimensions are grouped into runs in which only the outermost loop has a run-time extent. A
  /// loop moves by `stride` through the row-major positions of its run, so splitting and merging
  /// loops need no bookkeeping per dimension.
  struct Loop {
    Index extent;
    Role role;
    unsigned run;
    int64_t stride;
    /// Where the loop starts. Only the loop over a row kernel's rows has an origin.
    std::optional<Index> origin;
  };

  /// The nest's index when the loops are at `counters`.
  Indices getIndex(llvm::ArrayRef<Index> counters) const;

  llvm::SmallVector<Indices> runs;
  /// In row-major order.
  llvm::SmallVector<Loop> loops;
  /// Positions in `loops`, outermost first: those that are not reduced, then those that are.
  llvm::SmallVector<unsigned> order;
  /// Short loops, which become straight code and are not in `order`.
  llvm::SmallVector<unsigned> unrolled;

  std::optional<unsigned> vectorLoop;
  /// The loop along which an access is contiguous that the vector loop takes in long strides, as in
  /// a transpose. It comes just before the vector loop, and each tile of it runs inside that loop.
  std::optional<unsigned> tiledLoop;
  static constexpr int64_t kTile = 16;
  /// Whether squares of `width` points a side are unrolled, and such accesses turned in registers.
  bool transposes = false;
  /// Points per trip of the vector loop. Several registers' worth hides latency.
  int64_t width = 1;
  /// What a run-time extent leaves is taken in masked vectors of this width, unless it is 0.
  int64_t maskedWidth = 0;
  /// Whether the results are so large that they had better pass by the caches.
  bool streams = false;
  /// Positions along the vector loop at which a pad or concatenate changes its source.
  llvm::SmallVector<int64_t> cuts;
  /// Why there is no vector loop, if the nest allows one, and why some cuts are missing.
  const Reason *whyScalar = nullptr, *whyUncut = nullptr;
  /// Instructions per point.
  double cost = 0;
  /// The bytes that the nest reads and writes, each counted once.
  double traffic = 0;
};

Schedule scheduleNest(Evaluator &b, const Stage &stage, const Nest &nest);

/// How many tasks work of so many instructions is worth.
int64_t countTasks(double instructions);

} // namespace tenon
