#pragma once

#include <cstdint>

namespace tenon {

/// The newest release of StableHLO that Tenon reads: major, minor and patch.
inline constexpr int64_t kStablehloVersion[] = {1, 27, 4};

} // namespace tenon
