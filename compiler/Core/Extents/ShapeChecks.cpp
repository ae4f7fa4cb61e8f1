// A dynamic_* op with a static result gets its sizes from that type. Where its shape operands are
// data, only the running program can tell whether they agree.
#include "Core/Extents/Rules.h"
#include "Core/Ops/LoopBuilder.h"
#include "Core/Ops/RuntimeCall.h"
#include "Dialect/StableHLO/Window.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {

/// Gathers the conditions of one op.
class Conditions {
public:
  explicit Conditions(Operation *op)
      : op(op), sizes(getSizes(op->getResult(0))), builder(op), b(builder, op),
        holds(b.scalar(builder.getI1Type(), 1)) {}

  void add(RealDynamicSliceOp slice) {
    for (auto [dim, size] : llvm::enumerate(sizes)) {
      Value start = b.getEntry(slice.getStartIndices(), dim),
            limit = b.getEntry(slice.getLimitIndices(), dim);
      Value stride = b.getEntry(slice.getStrides(), dim);
      requireOrder({b.index(0), start, limit, getExtent(slice.getOperand(), dim)});
      requireOrder({b.index(1), stride});
      requireCount(size, b.with<SubtractOp>(b.sub(limit, start), 1), stride);
    }
  }

  void add(DynamicPadOp pad) {
    for (auto [dim, size] : llvm::enumerate(sizes)) {
      Value interior = b.getEntry(pad.getInteriorPadding(), dim);
      Value edges = b.add(b.getEntry(pad.getEdgePaddingLow(), dim),
                          b.getEntry(pad.getEdgePaddingHigh(), dim));
      requireOrder({b.index(0), interior});
      requireEqual(
          size, b.add(edges, dilate(getExtent(pad.getOperand(), dim), b.with<AddOp>(interior, 1))));
    }
  }

  void add(DynamicConvOp convolution) {
    ConvDimensionNumbersAttr dims = convolution.getDimensionNumbers();
    Window window = Window::of(op);
    for (auto [i, axis, dim, filterDim, outputDim] :
         llvm::enumerate(window.axes, dims.getInputSpatialDimensions(),
                         dims.getKernelSpatialDimensions(), dims.getOutputSpatialDimensions())) {
      Value input = dilate(getExtent(convolution.getLhs(), dim), b.index(axis.baseDilation));
      Value span = dilate(getExtent(convolution.getRhs(), filterDim), b.index(axis.dilation));
      Value edges = b.add(b.getEntry(convolution.getPadding(), 2 * i),
                          b.getEntry(convolution.getPadding(), 2 * i + 1));
      requireCount(sizes[outputDim], b.sub(b.add(input, edges), span), b.index(axis.stride));
    }
  }

  void add(DynamicGatherOp gather) {
    GatherDimensionNumbersAttr dims = gather.getDimensionNumbers();
    Dims dropped(dims.getCollapsedSliceDims());
    llvm::append_range(dropped, dims.getOperandBatchingDims());
    for (int64_t dim : dropped)
      requireOrder({b.index(0), b.getEntry(gather.getSliceSizes(), dim), b.index(1)});
    for (auto [dim, offset] :
         llvm::zip_equal(getOtherDims(getRank(gather.getOperand()), dropped), dims.getOffsetDims()))
      requireEqual(sizes[offset], b.getEntry(gather.getSliceSizes(), dim));
  }

  /// The last operand of the other ops is the result's shape.
  void addShape() {
    for (auto [dim, size] : llvm::enumerate(sizes))
      requireEqual(size, b.getEntry(op->getOperands().back(), dim));
  }

  void finish() {
    callRuntime(builder, op->getLoc(), "'" + op->getName().getStringRef().str() + "'",
                RuntimeKernel::RequireShape, builder.getDictionaryAttr({}), holds, {},
                /*hasEffects=*/true);
  }

private:
  Value getExtent(Value tensor, int64_t dim) {
    int64_t size = getSizes(tensor)[dim];
    return ShapedType::isStatic(size)
               ? b.index(size)
               : buildExtentValue(builder, op->getLoc(), getExtents(tensor)[dim],
                                  builder.getI64Type());
  }
  /// The span of `count` elements that lie `step` apart.
  Value dilate(Value count, Value step) {
    return b.with<MaxOp>(b.with<AddOp>(b.apply<MulOp>(b.with<SubtractOp>(count, 1), step), 1), 0);
  }

  void requireOrder(ArrayRef<Value> values) {
    for (auto [lesser, greater] : llvm::zip(values, values.drop_front()))
      holds = b.both(holds, b.atLeast(greater, lesser));
  }
  void requireEqual(int64_t size, Value found) {
    holds = b.both(holds, b.compare(ComparisonDirection::EQ, found, b.index(size)));
  }
  /// There are `size` multiples of `step` from 0 to `last`.
  void requireCount(int64_t size, Value last, Value step) {
    requireEqual(size, b.select(b.less(last, b.index(0)), b.index(0),
                                b.with<AddOp>(b.apply<DivOp>(last, step), 1)));
  }

  Operation *op;
  ArrayRef<int64_t> sizes;
  OpBuilder builder;
  LoopBuilder b;
  Value holds;
};

} // namespace

/// Such a slice needs no check if its sizes are those of its result's type.
static bool isSizedSlice(Operation *op, ShapeArithmetic &shapes) {
  auto slice = dyn_cast<RealDynamicSliceOp>(op);
  std::optional<Extents> shape = slice ? matchSliceSizes(slice, shapes) : std::nullopt;
  return shape && getConstants(*shape) == Dims(getSizes(slice.getResult()));
}

ValueRange getShapeOperands(Operation *op) {
  return op->getOperands().take_back(isa<DynamicPadOp, RealDynamicSliceOp>(op) ? 3 : 1);
}

void checkDataOperands(Operation *op, ShapeArithmetic &shapes) {
  auto isKnown = [&](Value list) { return shapes.evaluate(list).has_value(); };
  if (!isStatic(op->getResult(0)) || !llvm::all_of(getShapeOperands(op), isStatic) ||
      llvm::all_of(getShapeOperands(op), isKnown) || isSizedSlice(op, shapes))
    return;
  Conditions conditions(op);
  llvm::TypeSwitch<Operation *>(op)
      .Case<RealDynamicSliceOp, DynamicPadOp, DynamicConvOp, DynamicGatherOp>(
          [&](auto typed) { conditions.add(typed); })
      .Default([&](Operation *) { conditions.addShape(); });
  conditions.finish();
}

} // namespace tenon
