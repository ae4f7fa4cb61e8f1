#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon {

/// The numbers about a machine by which the phases decide. Each target has its own.
struct Tuning {
  /// The 32-bit elements of the widest vector.
  int64_t vectorLanes;

  /// A load's cost is in instructions, by the first cache that holds the whole tensor.
  struct Memory {
    /// What the cache of one core holds.
    double nearCacheBytes;
    /// What the shared cache holds. A tensor of this size is worth keeping out of main memory.
    double farCacheBytes;
    /// A load from each of those, and one from main memory.
    double nearLoadCost, farLoadCost, mainLoadCost;
    /// What a gather adds to a load.
    double gatherCost;
    /// The loads that cost as much as one store.
    double loadsPerStore;
    /// The elements that one pass converts in the time of one scattered update.
    double elementsPerUpdate;
    /// The uses of each element in a product that repay copying its operands.
    int64_t usesPerCopy;
  } memory;

  /// What gives threads work to share.
  struct Tasks {
    /// This many independent rows keep the threads busy.
    int64_t enoughRows;
    /// A tensor of no more elements loses nothing on one thread.
    double maxSerialElements;
  } tasks;

  /// How a reduction of few rows is cut into partial results.
  struct Parts {
    /// The fewest parts of one result that repay a second step, and the most.
    int64_t minCount, maxCount;
    /// The elements that repay a task.
    int64_t minElements;
    /// The terms that repay storing a partial result.
    int64_t minTerms;
    /// Whole vectors fill a part whose size is a multiple of this.
    int64_t vectorElements;
  } parts;

  /// Where fusion stops.
  struct Kernels {
    /// A stage that reads more buffers runs out of registers or prefetch streams.
    size_t maxStageReads;
    /// A stage with more instructions for each point spills, and is slow to compile.
    double maxStageInstructions;
    /// The most stages of a row kernel.
    size_t maxStages;
    /// The longest row that stays in the cache from one stage to the next.
    double maxRowElements;
  } kernels;

  /// Products that are computed a block of rows at a time.
  struct RowBlocks {
    /// The smallest result of one matrix on which tiles do well.
    int64_t minRows, minColumns;
    /// The rows, across the batch, that make blocks for many threads.
    int64_t minTotalRows;
    /// About this many rows share one packing of the right operand.
    double rowsPerPacking;
    /// The most rows in one step of a ragged product.
    int64_t maxRaggedRows;
  } rowBlocks;

  /// Tensors that are held in scalars.
  struct Scalars {
    /// The largest such tensor.
    int64_t maxElements;
    /// On no more elements than this, a vector unit could not do better.
    int64_t maxSubvectorElements;
    /// The instructions that one op may turn into.
    int64_t maxInstructions;
  } scalars;

  /// The transforms that one Fourier kernel does.
  struct Fourier {
    /// The longest line.
    int64_t maxPoints;
    /// The largest prime factor of a line's length that needs no convolution.
    int64_t maxRadix;
    /// The longest line in the second of two steps.
    int64_t maxSecondStepPoints;
    /// Vectors run across lines, and this many lines use them well.
    int64_t enoughLines;
    /// A shorter line is left whole, however few there are.
    int64_t minSplitPoints;
  } fourier;

  /// Transfers between devices.
  struct Transfers {
    /// From this size on each member reduces only a piece, although that takes two transfers.
    int64_t minPiecewiseBytes;
  } transfers;
};

} // namespace tenon
