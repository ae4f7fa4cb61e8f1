#pragma once

#include "Dialect/Tenon/Tenon.h"

namespace tenon {

/// Whether `result` of `kernel` may be written over `argument`: the two have one size, and each
/// element of the argument is read only to compute the results at its own position.
bool mayOverwrite(KernelOp kernel, unsigned result, unsigned argument);

} // namespace tenon
