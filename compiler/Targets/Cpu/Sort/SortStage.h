#pragma once

#include "Codegen/Kernel/Stage.h"

namespace tenon {

void emitSortStage(Evaluator &b, const Stage &stage);

} // namespace tenon
