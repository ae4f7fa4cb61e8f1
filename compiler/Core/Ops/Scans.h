// Windows that amount to scans.
#pragma once

#include "tenon/Dialect/StableHLO.h"

namespace tenon {

struct ScanAxis {
  int64_t dim;
  bool reverse;
};

/// Matches windows that each cover one whole prefix, or one whole suffix, of a single dimension.
std::optional<ScanAxis> matchCumulativeWindow(stablehlo::ReduceWindowOp op);

/// Whether `op` will become a tree of short scans, whose rounding errors do not pile up.
bool isScannedInBlocks(stablehlo::ReduceWindowOp op);

} // namespace tenon
