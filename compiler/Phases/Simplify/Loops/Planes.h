#pragma once

#include "Core/Ops/Tuning.h"
#include "tenon/Dialect/StableHLO.h"

namespace tenon {

/// If `loop` takes carries apart along a short dimension, replaces it by one that carries each
/// plane across that dimension by itself, and returns true. It may leave dead ops either way.
bool splitIntoPlanes(stablehlo::WhileOp loop, const Tuning &tuning);

} // namespace tenon
