// Emits whole kernels. The emitter of each kind of stage is in a folder below.
#pragma once

#include "Codegen/Kernel/Stage.h"
#include "Dialect/Tenon/Tenon.h"

namespace tenon {

/// Emits a stage of any kind but `row`.
void emitStage(Evaluator &b, const Stage &stage, KernelKind kind);

/// Runs the `tenon.stage` ops of `kernel` in turn on blocks of rows that stay in the cache.
void emitRowKernel(Evaluator &b, const Stage &kernel, const Index &rows);

} // namespace tenon
