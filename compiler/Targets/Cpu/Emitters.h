// The emitter of each kind of kernel. Contractions and Fourier transforms have their own folders.
#pragma once

#include "Codegen/Kernel/Stage.h"
#include "Dialect/Tenon/Tenon.h"

namespace tenon {

/// Emits a stage of any kind but `row`.
void emitStage(Evaluator &b, const Stage &stage, KernelKind kind);

/// Computes each output, all of one size, element by element.
void emitLoopStage(Evaluator &b, const Stage &stage);

/// Runs reductions of one shape in one pass. Outputs have the size of their inputs or results.
void emitReduceStage(Evaluator &b, const Stage &stage);

/// Emits a scatter, dynamic_update_slice or select_and_scatter, whose results are the outputs.
void emitScatterStage(Evaluator &b, const Stage &stage);

void emitScanStage(Evaluator &b, const Stage &stage);
void emitSortStage(Evaluator &b, const Stage &stage);
void emitFourierStage(Evaluator &b, const Stage &stage);

/// Runs the `tenon.stage` ops of `kernel` in turn on blocks of rows that stay in the cache.
void emitRowKernel(Evaluator &b, const Stage &kernel, const Index &rows);

} // namespace tenon
