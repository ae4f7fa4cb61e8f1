#pragma once

#include "Targets/Cpu/Contraction/DotUnit.h"

namespace tenon::contraction {

/// How a product is cut into tasks, cache blocks and register tiles. It follows from shapes,
/// layouts and the target alone, so the order of every sum is the same on any number of threads.
struct Schedule {
  /// Depths in a schedule count the words of this unit.
  DotUnit unit;
  /// Whether vectors run along the depth, to be summed across their lanes at the end. Otherwise
  /// they run along the columns, and each is multiplied by one element of lhs.
  bool alongDepth = false;
  int64_t tileRows = 1;
  int64_t tileColumns = 1;
  /// Whether the last tile is as large as the others, and wastes a few sums. An exact one would be
  /// more code to compile.
  bool padsRows = false, padsColumns = false;

  enum Packing {
    InPlace,
    Panels, ///< As [tile][depth][member of the tile].
    Rows,   ///< As [row][depth].
  };
  Packing lhs = InPlace;
  Packing rhs = InPlace;
  /// Where the target multiplies by any lane of a register, lhs is loaded in whole vectors too.
  enum Lanes { Scalars, LanesInDepth, LanesInRows };
  Lanes lhsLanes = Scalars;
  /// If lhs is read in place and steps evenly only in stretches of the depth, their length.
  int64_t segment = 0;
  /// Whether rhs passes once through the cache, a few of its rows at a time.
  bool streamsRhs = false;
  /// If rhs lies in panels already, the distance between them.
  int64_t panelStride = 0;
  const Reason *whyNotPrepacked = nullptr;
  /// Whether rhs is large enough to be in main memory, and so is asked for ahead of its use.
  bool prefetchesRhs = false;
  /// The same for what the epilogue reads and writes.
  bool prefetchesEpilogue = false;
  /// Whether several strips share each block of rhs, and so have time to ask for the next.
  bool sharesRhsBlocks = false;

  int64_t batchBlock = 1;
  int64_t rowBlock = 1;
  int64_t columnBlock = 1;
  int64_t depthBlock = 1;
  /// The columns of a block that all its strips pass before the next: a part of rhs that stays in
  /// the first-level cache. It divides `columnBlock`.
  int64_t groupColumns = 1;
  /// The columns of a strip that the rest of the stage takes at a time. It divides `groupColumns`.
  int64_t sliceColumns = 1;
  /// A tile stops to prefetch after each piece of this much depth.
  int64_t depthPiece = 1;
  /// The depth is shared out in this many parts, whose sums are added in a second pass.
  int64_t parts = 1;
  int64_t blocksPerPart = 0;
  bool parallel = false;
  /// Whether a run-time number of rows that turns out too small to repay packing gets code of its
  /// own, which takes one row at a time.
  bool streamsFewRows = false;
  /// Whether `rowBlock` is only a limit, and a run-time number of rows is cut evenly below that.
  bool evensRows = false;
  /// If not 0, those blocks come in pairs, where each then keeps this many rows.
  int64_t minPairedRows = 0;

  /// The strips of `tileRows` in one block, when there are `rows` in all.
  Index countStripsPerBlock(const Index &rows) const;
};

/// The block sizes, multiples of `unit` up to `limit`, that cut `extent` most evenly into some
/// number of blocks; the largest first.
llvm::SmallVector<int64_t> evenBlocks(int64_t extent, int64_t unit, int64_t limit);

/// How many of the `rows` of one member of a batch a row kernel gives its products at a time.
int64_t chooseRowBlock(int64_t rows);

/// Whether a multiply-add can take one factor from any lane of a register, as NEON's can.
bool multipliesByLane(const Product &product);

/// Chooses which operand's side the vectors follow, and the order of the depth.
void orient(Product &product);

Schedule chooseSchedule(const Product &product);

/// Adds the sizes and the packing of `schedule` to the kernel's report, if there is one.
void describe(const Product &product, const Schedule &schedule);

} // namespace tenon::contraction
