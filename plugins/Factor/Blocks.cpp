#include "Factor/Blocks.h"

using namespace mlir;

namespace tenon::factor {

SmallVector<int64_t, 2> chooseLevels(Tensor a, int64_t side) {
  // Work within a tile of the diagonal is slow, and so are products of small tiles.
  constexpr int64_t kMaxUntiled = 128, kTilesPerSide = 8, kMinTile = 64, kMaxTile = 256;
  int64_t leaf = std::min(side, getLeafSize(a));
  if (side <= kMaxUntiled)
    return {leaf};
  int64_t tile = std::clamp(side / kTilesPerSide, kMinTile, kMaxTile);
  // Evening the tiles out leaves the least to pad.
  return {roundUp(llvm::divideCeilSigned(side, llvm::divideCeilSigned(side, tile)), leaf), leaf};
}

Tensor padForPanels(Tensor a, Levels levels) {
  int64_t diagonal = roundUp(std::min(a.rows(), a.columns()), levels);
  return a.padTo(std::max(a.rows(), diagonal), roundUp(a.columns(), levels));
}

Elements::Elements(Tensor matrix) : original(matrix), elements(matrix.rows()) {
  for (auto [i, row] : llvm::enumerate(elements))
    for (int64_t j : llvm::seq(matrix.columns()))
      row.push_back(matrix.at(i, j));
}

Tensor Elements::assemble() const {
  Tensors rows;
  for (const Tensors &row : elements) {
    auto cells = llvm::map_to_vector(row, [&](Tensor x) { return original.filled(x, 1, 1); });
    rows.push_back(concatenate(cells, original.rank() - 1));
  }
  return concatenate(rows, original.rank() - 2);
}

} // namespace tenon::factor
