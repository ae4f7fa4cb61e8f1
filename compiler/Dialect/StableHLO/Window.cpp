#include "Dialect/StableHLO/Window.h"

#include "Dialect/StableHLO/Tensors.h"
#include "tenon/Dialect/StableHLO.h"

using namespace mlir;

namespace tenon::stablehlo {

int64_t Window::Axis::getPaddedSize(int64_t input) const {
  return low + (input == 0 ? 0 : (input - 1) * baseDilation + 1) + high;
}

int64_t Window::Axis::countPlaces(int64_t input) const {
  int64_t slack = getPaddedSize(input) - getSpan(size);
  return slack < 0 ? 0 : slack / stride + 1;
}

Window::Window(Dims sizes, List strides, List baseDilations, List dilations,
               DenseIntElementsAttr padding) {
  Shape edges = padding ? readIntegers(padding) : Shape(2 * sizes.size(), 0);
  for (auto [i, size] : llvm::enumerate(sizes)) {
    auto orOne = [&](List list) { return list ? (*list)[i] : 1; };
    axes.push_back({.size = size,
                    .stride = orOne(strides),
                    .low = edges[2 * i],
                    .high = edges[2 * i + 1],
                    .baseDilation = orOne(baseDilations),
                    .dilation = orOne(dilations)});
  }
}

template <typename Op>
static Window getFilterWindow(Op op, DenseIntElementsAttr padding) {
  Window window(pick(shapeOf(op.getRhs()), op.getDimensionNumbers().getKernelSpatialDimensions()),
                op.getWindowStrides(), op.getLhsDilation(), op.getRhsDilation(), padding);
  if (std::optional<ArrayRef<bool>> reversals = op.getWindowReversal())
    for (auto [axis, isReversed] : llvm::zip_equal(window.axes, *reversals))
      axis.isReversed = isReversed;
  return window;
}

Window Window::of(Operation *op) {
  if (auto convolution = dyn_cast<ConvolutionOp>(op))
    return getFilterWindow(convolution, convolution.getPaddingAttr());
  if (auto convolution = dyn_cast<DynamicConvOp>(op))
    return getFilterWindow(convolution, {});
  if (auto select = dyn_cast<SelectAndScatterOp>(op))
    return Window(select.getWindowDimensions().value_or(Dims()), select.getWindowStrides(),
                  std::nullopt, std::nullopt, select.getPaddingAttr());
  auto pool = cast<ReduceWindowOp>(op);
  return Window(pool.getWindowDimensions(), pool.getWindowStrides(), pool.getBaseDilations(),
                pool.getWindowDilations(), pool.getPaddingAttr());
}

Shape Window::list(int64_t Axis::*field) const {
  return llvm::map_to_vector(axes, std::mem_fn(field));
}

bool Window::any(bool (Axis::*test)() const) const { return llvm::any_of(axes, std::mem_fn(test)); }

} // namespace tenon::stablehlo
