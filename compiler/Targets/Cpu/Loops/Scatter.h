#pragma once

#include "Codegen/Kernel/Stage.h"

#include "tenon/Dialect/StableHLO.h"

namespace tenon {

void emitScatter(Evaluator &b, const Stage &stage, stablehlo::ScatterOp op);

} // namespace tenon
