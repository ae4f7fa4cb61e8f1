#pragma once

#include "Codegen/Kernel/Stage.h"
#include "tenon/Dialect/StableHLO.h"

namespace tenon::contraction {

/// Emits `op` as products whose sums have the type `element`. Fails, having emitted nothing, if
/// its padding or input dilation is out of all proportion.
mlir::LogicalResult emitConvolution(Evaluator &b, const Stage &stage, stablehlo::ConvolutionOp op,
                                    mlir::Type element);

} // namespace tenon::contraction
