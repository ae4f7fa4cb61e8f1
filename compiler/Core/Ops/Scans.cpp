#include "Core/Ops/Scans.h"

#include "Core/Ops/Queries.h"
#include "Core/Ops/Reducers.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

std::optional<ScanAxis> matchCumulativeWindow(ReduceWindowOp op) {
  auto isOne = [](int64_t value) { return value == 1; };
  for (auto steps : {op.getWindowStrides(), op.getBaseDilations(), op.getWindowDilations()})
    if (steps && !llvm::all_of(*steps, isOne))
      return std::nullopt;
  if (!op.getPadding())
    return std::nullopt;

  auto padding = op.getPadding()->getValues<int64_t>();
  std::optional<ScanAxis> axis;
  for (auto [dim, window] : llvm::enumerate(op.getWindowDimensions())) {
    int64_t low = padding[2 * dim], high = padding[2 * dim + 1];
    if (window == 1 && low == 0 && high == 0)
      continue;
    if (axis || window != getSizes(op.getInputs()[0])[dim] || std::min(low, high) != 0 ||
        std::max(low, high) != window - 1)
      return std::nullopt;
    axis = {int64_t(dim), low == 0};
  }
  return axis;
}

bool isScannedInBlocks(ReduceWindowOp op) {
  if (!Reducer(op.getBody()).isLogSum() || !isStatic(op.getInputs()[0]))
    return false;
  std::optional<APFloat> init = getSplatFloat(op.getInitValues()[0]);
  std::optional<ScanAxis> axis = matchCumulativeWindow(op);
  return init && init->isNegInfinity() && axis &&
         getSizes(op.getInputs()[0])[axis->dim] > kMaxChain;
}

} // namespace tenon
