#pragma once

#include "Codegen/Probes/Probes.h"
#include "Dialect/Tenon/Tenon.h"

namespace tenon {

/// The operations of the direct algorithm, and the bytes of the buffers that it touches. Nothing if
/// a shape is not static.
std::optional<Work> countWork(KernelOp kernel);

/// The size of a native kernel's buffers, likewise.
std::optional<Work> countWork(RunNativeOp run);

} // namespace tenon
