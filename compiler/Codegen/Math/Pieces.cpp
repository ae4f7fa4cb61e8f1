#include "Codegen/Math/Pieces.h"

#include "Core/Scalar/Lanes.h"

using namespace mlir;

namespace tenon::scalar {

/// Lanes past the end repeat the last.
static Expr takeLanes(Expr x, int64_t first, int64_t count) {
  ImplicitLocOpBuilder &b = x.builder();
  int64_t width = getWidth(x);
  if (width == 1)
    return {b, splatLanes(b, x, count)};
  auto lanes = llvm::map_to_vector(llvm::seq(first, first + count),
                                   [&](int64_t lane) { return std::min(lane, width - 1); });
  return {b, shuffleLanes(b, x, x, lanes)};
}

Expr mapPieces(ArrayRef<Expr> operands, int64_t lanes, function_ref<Value(ValueRange)> function) {
  ImplicitLocOpBuilder &b = operands.front().builder();
  int64_t width = getWidth(operands.front());
  if (width == lanes)
    return {b, function(llvm::to_vector_of<Value>(operands))};
  auto mapPart = [&](int64_t first, int64_t count) {
    auto part =
        llvm::map_to_vector<2>(operands, [&](Expr x) { return takeLanes(x, first, count); });
    return mapPieces(part, lanes, function);
  };
  if (width < lanes)
    return takeLanes(mapPart(0, lanes), 0, width);
  auto half = static_cast<int64_t>(llvm::PowerOf2Ceil(width) / 2);
  Expr low = mapPart(0, half);
  return {b, shuffleLanes(b, low, mapPart(half, half), llvm::to_vector(llvm::seq(width)))};
}

} // namespace tenon::scalar
