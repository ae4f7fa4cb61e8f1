#include "Core/Index/KernelKind.h"

#include "Core/Index/IndexMaps.h"

using namespace mlir;
using namespace tenon;

std::optional<KernelKind> tenon::getKernelKind(Operation *op) {
  using namespace stablehlo;
  if (isa<DotGeneralOp, ConvolutionOp>(op))
    return KernelKind::Contraction;
  if (isa<ScatterOp, DynamicUpdateSliceOp, SelectAndScatterOp>(op))
    return KernelKind::Scatter;
  if (isa<ReduceOp>(op) && !isShortReduction(op))
    return KernelKind::Reduce;
  if (isa<tenon::ScanOp>(op))
    return KernelKind::Scan;
  if (isa<SortOp>(op))
    return KernelKind::Sort;
  if (isa<DftOp>(op))
    return KernelKind::Fourier;
  if (isElementOp(op) || movesData(op) || accumulates(op) || isa<IotaOp, stablehlo::ConstantOp>(op))
    return KernelKind::Loop;
  return std::nullopt;
}
