#pragma once

#include "pjrt/View.h"

namespace tenon::pjrt {

/// How a global array is cut into equal tiles, and which of them each device holds.
class Tiling {
public:
  /// Every device holds the whole array.
  Tiling(ArrayType global, size_t deviceCount);
  /// `counts` has the number of tiles along each axis, which must divide its extent. `tiles` has
  /// each device's, numbered in row-major order.
  Tiling(ArrayType global, Extents counts, Extents tiles);

  /// The sharding as XLA writes it, such as `{devices=[2,1]0,1}`.
  std::string str() const;

  /// The first device that holds the same tile.
  size_t getOwner(size_t device) const { return owners[tiles[device]]; }

  ArrayType global, shard;
  /// Those of a shard that lies within the dense global array.
  Strides strides;
  /// For each device, the bytes from the start of the global array to its shard.
  Extents offsets;
  /// For each tile in order, the first device that holds it.
  llvm::SmallVector<size_t, 4> owners;

private:
  Extents counts, tiles;
};

} // namespace tenon::pjrt
