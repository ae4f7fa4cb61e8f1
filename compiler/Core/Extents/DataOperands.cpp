// The dynamic_* ops whose operands are data. Their static result says how much to read, and the
// operands only where, so each becomes a gather, which cannot leave its buffer.
#include "Core/Extents/Rules.h"
#include "Core/Ops/LoopBuilder.h"
#include "Dialect/StableHLO/Window.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {

class Rewriter {
public:
  explicit Rewriter(Operation *op) : op(op), builder(op), b(builder, op) {}

  Value rewrite(RealDynamicSliceOp slice);
  Value rewrite(DynamicPadOp pad);
  Value rewrite(DynamicConvOp convolution);
  Value rewrite(DynamicGatherOp gather);

private:
  Value count(int64_t size) { return b.iota(b.getShape(size), builder.getI64Type(), 0); }
  Value stretch(Value scalar, int64_t size) { return b.broadcast(scalar, b.getShape(size)); }
  Value take(Value value, int64_t dim, Value positions);
  Value padAlong(Value value, int64_t dim, int64_t size, Value low, Value step, Value padding);

  Operation *op;
  OpBuilder builder;
  LoopBuilder b;
};

} // namespace

/// The slices of `value` at each of `positions` along `dim`.
Value Rewriter::take(Value value, int64_t dim, Value positions) {
  Dims window(getSizes(value)), sizes = window;
  window[dim] = std::min<int64_t>(window[dim], 1);
  sizes[dim] = getSizes(positions)[0];
  auto numbers = GatherDimensionNumbersAttr::get(op->getContext(), getOtherDims(sizes.size(), dim),
                                                 dim, {}, {}, dim, 1);
  return GatherOp::create(builder, op->getLoc(), getType(value).clone(sizes), value, positions,
                          numbers, window, false);
}

/// Puts slice `i` of `value` at `low + i * step`, among `size` slices of `padding`.
Value Rewriter::padAlong(Value value, int64_t dim, int64_t size, Value low, Value step,
                         Value padding) {
  Value offsets = b.sub(count(size), stretch(low, size)), steps = stretch(step, size);
  Value positions = b.apply<DivOp>(offsets, steps);
  Value isTaken =
      b.both(b.compare(ComparisonDirection::EQ, b.apply<MulOp>(positions, steps), offsets),
             b.isBelow(positions, getSizes(value)[dim]));
  Value taken = take(value, dim, positions);
  Extents shape = getExtents(taken);
  return b.select(b.broadcast(isTaken, shape, dim), taken, b.broadcast(padding, shape));
}

Value Rewriter::rewrite(RealDynamicSliceOp slice) {
  Value value = slice.getOperand();
  for (auto [dim, size] : llvm::enumerate(getSizes(slice.getResult()))) {
    Value offsets = b.apply<MulOp>(count(size), stretch(b.getEntry(slice.getStrides(), dim), size));
    value =
        take(value, dim, b.add(offsets, stretch(b.getEntry(slice.getStartIndices(), dim), size)));
  }
  return value;
}

Value Rewriter::rewrite(DynamicPadOp pad) {
  Value value = pad.getOperand();
  for (auto [dim, size] : llvm::enumerate(getSizes(pad.getResult())))
    value = padAlong(value, dim, size, b.getEntry(pad.getEdgePaddingLow(), dim),
                     b.with<AddOp>(b.getEntry(pad.getInteriorPadding(), dim), 1),
                     pad.getPaddingValue());
  return value;
}

Value Rewriter::rewrite(DynamicConvOp convolution) {
  if (isEmptyTensor(convolution.getRhs().getType()))
    return b.zeros(convolution.getType());
  ConvDimensionNumbersAttr dims = convolution.getDimensionNumbers();
  Value input = convolution.getLhs(), zero = b.scalar(getElementType(input), 0);
  Window window = Window::of(op);
  for (auto [i, axis, dim, outputDim] : llvm::enumerate(
           window.axes, dims.getInputSpatialDimensions(), dims.getOutputSpatialDimensions())) {
    // As much of the padded input as the windows cover.
    int64_t size = axis.locate(getSizes(convolution.getResult())[outputDim] - 1, axis.size - 1) + 1;
    input = padAlong(input, dim, size, b.getEntry(convolution.getPadding(), 2 * i),
                     b.index(axis.baseDilation), zero);
  }
  NamedAttrList attributes(op->getAttrDictionary());
  attributes.erase("lhs_dilation");
  return ConvolutionOp::create(builder, op->getLoc(), op->getResultTypes(),
                               ValueRange{input, convolution.getRhs()}, attributes.getAttrs());
}

Value Rewriter::rewrite(DynamicGatherOp gather) {
  GatherDimensionNumbersAttr dims = gather.getDimensionNumbers();
  Dims sizes, dropped(dims.getCollapsedSliceDims());
  llvm::append_range(dropped, dims.getOperandBatchingDims());
  for (int64_t size : getSizes(gather.getOperand()))
    sizes.push_back(std::min<int64_t>(size, 1));
  for (auto [dim, offset] :
       llvm::zip_equal(getOtherDims(sizes.size(), dropped), dims.getOffsetDims()))
    sizes[dim] = getSizes(gather.getResult())[offset];
  return GatherOp::create(builder, op->getLoc(), gather.getType(), gather.getOperand(),
                          gather.getStartIndices(), dims, sizes, gather.getIndicesAreSorted());
}

Value foldDataOperands(Operation *op) {
  if (!llvm::all_of(op->getOperands(), isStatic) || !isStatic(op->getResult(0)))
    return nullptr;
  if (isEmptyTensor(op->getResult(0).getType())) {
    OpBuilder builder(op);
    return TensorBuilder(builder, op).zeros(op->getResult(0).getType());
  }
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<RealDynamicSliceOp, DynamicPadOp, DynamicConvOp, DynamicGatherOp>(
          [&](auto typed) { return Rewriter(op).rewrite(typed); })
      .Default([](Operation *) { return nullptr; });
}

} // namespace tenon
