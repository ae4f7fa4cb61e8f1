// The stages that are nests of plain loops.
#pragma once

#include "Codegen/Kernel/Stage.h"

namespace tenon {

/// Computes each output, all of one size, element by element.
void emitLoopStage(Evaluator &b, const Stage &stage);

/// The same, operand by operand of a concatenate that the outputs read in order. Fails, and emits
/// nothing, where one nest does as well.
mlir::LogicalResult emitByOperands(Evaluator &b, const Stage &stage);

/// Runs reductions of one shape in one pass. Outputs have the size of their inputs or results.
void emitReduceStage(Evaluator &b, const Stage &stage);

/// Emits a scatter, dynamic_update_slice or select_and_scatter, whose results are the outputs.
void emitScatterStage(Evaluator &b, const Stage &stage);

void emitScanStage(Evaluator &b, const Stage &stage);

} // namespace tenon
