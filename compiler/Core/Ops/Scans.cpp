#include "Core/Ops/Scans.h"

#include "Core/Ops/Queries.h"
#include "Core/Ops/Reducers.h"
#include "Dialect/StableHLO/Window.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

std::optional<ScanAxis> matchCumulativeWindow(ReduceWindowOp op) {
  Window window = Window::of(op);
  std::optional<ScanAxis> scan;
  for (auto [dim, axis] : llvm::enumerate(window.axes)) {
    if (axis.stride != 1 || axis.isDilated())
      return std::nullopt;
    if (axis.size == 1 && axis.low == 0 && axis.high == 0)
      continue;
    if (scan || axis.size != getSizes(op.getInputs()[0])[dim] ||
        std::min(axis.low, axis.high) != 0 || std::max(axis.low, axis.high) != axis.size - 1)
      return std::nullopt;
    scan = {int64_t(dim), axis.low == 0};
  }
  return scan;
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
