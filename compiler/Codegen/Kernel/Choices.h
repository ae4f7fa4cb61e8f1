// Pads, concatenates and padded windows whose source changes at a place that is known only at run
// time. Most vectors lie within one source, so a scalar test gives them plain loads.
#pragma once

#include "Codegen/Kernel/Evaluator.h"
#include "Core/Index/IndexMaps.h"

namespace tenon {

/// Whether the conditions of `sources` rise or fall evenly across a vector, from a run-time value.
bool hasMovingBounds(IndexContext &context, llvm::ArrayRef<Source> sources);

/// The vector of the first of the exact `sources` whose conditions hold, which have moving bounds.
/// `evaluateLane` gives one lane of it, for a vector that straddles two sources.
mlir::Value chooseAtRunTime(Evaluator &b, llvm::ArrayRef<Source> sources, int64_t width,
                            llvm::function_ref<mlir::Value(const Index &lane)> evaluateLane);

} // namespace tenon
