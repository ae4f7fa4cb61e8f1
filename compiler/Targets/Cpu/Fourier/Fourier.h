#pragma once

#include "Codegen/Kernel/Stage.h"

namespace tenon {

void emitFourierStage(Evaluator &b, const Stage &stage);

} // namespace tenon
