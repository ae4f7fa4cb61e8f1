// The factors of a `dot_general` that have block scales, or are stored sparse.
#pragma once

#include "tenon/Dialect/StableHLO.h"

#include <array>

namespace tenon::stablehlo {

/// The part of a product's config that is for lhs (side 0) or rhs; null if there is none.
template <typename Config>
auto getSide(Config config, int side) -> decltype(config.getLhs()) {
  if (!config)
    return nullptr;
  return side == 0 ? config.getLhs() : config.getRhs();
}

/// The elements of one dimension that share a scale. A block is chunks of `step` adjacent
/// elements, and the chunks of `interleaved` blocks take turns.
struct Blocks {
  /// Along `dimension`, which has `extent` elements and `scales` scales, both static and positive.
  static Blocks of(TensorBlockScalingConfigAttr config, int64_t dimension, int64_t extent,
                   int64_t scales);

  int64_t size, step, interleaved;
};

/// Checks the product's further operands, and gives the shapes of its factors once they are dense.
mlir::FailureOr<std::array<llvm::SmallVector<int64_t>, 2>>
inferDenseShapes(const Checker &check, DotGeneralOp::Adaptor op);

} // namespace tenon::stablehlo
