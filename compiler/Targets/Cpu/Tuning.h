#pragma once

#include "Core/Ops/Tuning.h"

namespace tenon {

/// One for all processors, so that the order of a sum follows from shapes alone.
inline constexpr Tuning kCpuTuning = {
    .vectorLanes = 16,
    .memory = {.nearCacheBytes = 256 << 10,
               .farCacheBytes = 8 << 20,
               .nearLoadCost = 2,
               .farLoadCost = 4,
               .mainLoadCost = 12,
               .gatherCost = 2,
               .loadsPerStore = 1.5,
               .elementsPerUpdate = 4,
               .usesPerCopy = 8},
    .tasks = {.enoughRows = 8, .maxSerialElements = 1 << 15},
    .parts = {.minCount = 4,
              .maxCount = 64,
              .minElements = 1 << 14,
              .minTerms = 32,
              .vectorElements = 64},
    .kernels = {.maxStageReads = 24,
                .maxStageInstructions = 1024,
                .maxStages = 8,
                .maxRowElements = 1 << 16},
    .rowBlocks = {.minRows = 32,
                  .minColumns = 16,
                  .minTotalRows = 1024,
                  .rowsPerPacking = 128,
                  .maxRaggedRows = 256},
    // A 3x3 matrix, and a 3-vector.
    .scalars = {.maxElements = 9, .maxSubvectorElements = 3, .maxInstructions = 64},
    .fourier = {.maxPoints = 4096,
                .maxRadix = 127,
                .maxSecondStepPoints = 1024,
                .enoughLines = 4,
                .minSplitPoints = 256},
    .transfers = {.minPiecewiseBytes = 64 << 10},
};

} // namespace tenon
