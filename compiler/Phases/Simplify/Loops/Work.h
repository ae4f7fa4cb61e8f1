// Rough measures of what an op costs, for the passes that rearrange loops.
#pragma once

#include "Core/Ops/Queries.h"
#include "Core/Ops/Tuning.h"

namespace tenon {

/// Whether all that `op` itself takes and gives is static tensors that have elements.
bool isAllStatic(mlir::Operation *op);

double countElements(mlir::Value tensor);
double countBytes(mlir::Value tensor);

/// The instructions of scalar code for `op`, without those of the blocks that it runs.
double countWork(mlir::Operation *op);

/// The work that repays a second thread.
inline double getThreadedWork(const Tuning &tuning) {
  return tuning.tasks.maxSerialElements * tuning.vectorLanes;
}

} // namespace tenon
