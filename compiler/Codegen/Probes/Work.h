#pragma once

#include "Codegen/Probes/Probes.h"
#include "Dialect/Tenon/Tenon.h"

namespace tenon {

/// The operations of the direct algorithm, and the bytes of the buffers that it touches. Nothing if
/// a shape is not static.
std::optional<Work> countWork(KernelOp kernel);

/// The operations of one core op outside of kernels, whose results are all needed. Nothing if it
/// has a value that is no tensor of a static shape.
std::optional<Work> countArithmetic(mlir::Operation *op);

/// The size of all the buffers, for code whose accesses are not known.
std::optional<Work> countBuffers(mlir::FunctionType signature);

} // namespace tenon
