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

/// A quotient that stays the same for more steps than this is the same across most vectors.
constexpr int64_t kSlowQuotientSteps = 64;

/// A quotient in `index` whose dividend moves evenly with `variable`, and which is that slow.
const Atom *findSlowQuotient(const Index &index, const Index &variable);

/// The exact `sources` of `index` may bring in a slow quotient, as a reshape does for which no loop
/// is split. A vector whose lanes share it is then left to `readShared`, which gets sources with a
/// scalar quotient. `readAny` takes all other vectors.
mlir::Value readAcrossQuotient(Evaluator &b, llvm::ArrayRef<Index> index,
                               llvm::ArrayRef<Source> sources,
                               llvm::function_ref<mlir::Value(llvm::ArrayRef<Source>)> readShared,
                               llvm::function_ref<mlir::Value()> readAny);

} // namespace tenon
