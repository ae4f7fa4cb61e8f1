#pragma once

#include <cstddef>

namespace tenon {

/// That of a huge page for a block that fills one, and otherwise that of a workspace.
size_t getBlockAlignment(size_t bytes);

/// Memory with that alignment, which `free` releases, or null. It is on huge pages if it is large
/// enough and the system has them.
void *allocateAligned(size_t bytes);

} // namespace tenon
