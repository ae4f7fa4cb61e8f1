#pragma once

#include "Targets/Cpu/Contraction/Schedule.h"

namespace tenon::contraction {

/// Asks for the block of rhs that is wanted next, a few lines at a time. A burst of requests to
/// main memory would fill the processor's buffers for misses, and stall the multiplications.
class RhsPrefetcher {
public:
  /// The block begins at the offset `corner`, and there are `turns` chances to ask for a share.
  RhsPrefetcher(const Product &product, const Schedule &schedule, const Index &corner,
                const Index &turns);

  void emit(const Index &turn) const;

private:
  const Product &p;
  mlir::Value pointer;
  /// The block is runs at `stride`, each of which is `cuts` pieces of `length` elements.
  int64_t stride = 0, cuts = 1, length = 0;
  /// The pieces in each turn, and the first of turn 0, which is negative while that is too early.
  Index share, first;
};

/// Asks for what will be read in place of `point` one tile or one block of the depth later.
void prefetchInPlace(const Product &product, const Schedule &schedule, const Point &point);

/// The epilogue's accesses in which each row has a run of its own, at an address that is cheap to
/// compute.
std::vector<Operand> findStreams(const Product &product);

/// Asks for `columns` elements of each of `streams`, from `point` on.
void prefetchStreams(const Product &product, llvm::ArrayRef<Operand> streams, const Point &point,
                     int64_t columns);

} // namespace tenon::contraction
