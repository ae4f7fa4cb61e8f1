#pragma once

#include <cstdint>
#include <vector>

namespace tenon {

/// How an array is cut into equal tiles, and which of them each device holds. Both lists are empty
/// if every device holds the whole array.
struct Sharding {
  /// The number of tiles along each dimension.
  std::vector<int64_t> counts;
  /// Each device's tile, numbered in row-major order.
  std::vector<int64_t> tiles;
};

} // namespace tenon
