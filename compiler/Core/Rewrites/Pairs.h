// Distances between all pairs of points, and their like, reduce a short last dimension of small
// tensors that are broadcast against each other. Vectors along that dimension are mostly empty, and
// along any other they are gathers, unless the small tensors are transposed first.
#pragma once

#include "Core/Ops/Tuning.h"

#include "tenon/Dialect/StableHLO.h"

namespace tenon {

/// Whether `op` is such a reduction.
bool reducesPairs(stablehlo::ReduceOp op, const Tuning &tuning);

/// If it is, makes it read transposed copies, and turns it into a window.
void transposePairs(stablehlo::ReduceOp op, const Tuning &tuning);

} // namespace tenon
