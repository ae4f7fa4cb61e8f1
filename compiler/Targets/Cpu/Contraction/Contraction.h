#pragma once

#include "Codegen/Kernel/Stage.h"

namespace tenon {

/// Emits a stage built around `op`, a dot_general or convolution. Its operands come from buffers
/// through views and conversions. Each output has as many elements as its result and reads that
/// result only at its own row-major position. In a row kernel, `stage.rows` is one of the blocks
/// that contraction::chooseRowBlock cuts a member of the batch into.
///
/// Fails, having emitted nothing, for forms that the general loop emitter serves as well.
mlir::LogicalResult emitContraction(Evaluator &b, const Stage &stage, mlir::Operation *op);

} // namespace tenon
