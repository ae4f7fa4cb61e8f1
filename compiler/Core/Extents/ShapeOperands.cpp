// The dynamic_* ops, whose shapes are operands.
#include "Core/Extents/Rules.h"
#include "Core/Ops/Builder.h"
#include "Dialect/StableHLO/Window.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {

class Folder {
public:
  Folder(Operation *op, ExtentSolver &solver, ShapeArithmetic &shapes)
      : op(op), builder(op), b(builder, op), solver(solver), shapes(shapes) {}

  Value fold(DynamicIotaOp iota);
  Value fold(DynamicBroadcastInDimOp broadcast);
  Value fold(DynamicReshapeOp reshape);
  Value fold(DynamicPadOp pad);
  Value fold(DynamicConvOp convolution);
  Value fold(DynamicGatherOp gather);
  Value fold(RealDynamicSliceOp slice);

private:
  std::optional<Extents> getResultShape(Value sizes);
  Value getExtentValue(AffineExpr extent);
  Value gatherElements(Value operand, ArrayRef<Value> positions);
  Value gatherOneSlice(DynamicGatherOp gather, ArrayRef<AffineExpr> window);
  Value sliceFromData(RealDynamicSliceOp slice);
  void requireFits(ArrayRef<AffineExpr> window, Value operand);

  Operation *op;
  OpBuilder builder;
  TensorBuilder b;
  ExtentSolver &solver;
  ShapeArithmetic &shapes;
};

} // namespace

std::optional<Extents> Folder::getResultShape(Value sizes) {
  Value result = op->getResult(0);
  std::optional<Extents> shape = shapes.evaluate(sizes);
  if (!shape || shape->size() != getRank(result))
    return isStatic(result) ? std::optional(getExtents(result)) : std::nullopt;
  for (AffineExpr extent : *shape) {
    if (isa<AffineConstantExpr>(extent) && !solver.isNonNegative(extent))
      return std::nullopt;
    solver.requireAtLeast(op, extent, solver.getConstant(0));
  }
  return solver.refine(op, *shape, result.getType());
}

Value Folder::fold(DynamicIotaOp iota) {
  std::optional<Extents> shape = getResultShape(iota.getOutputShape());
  return shape ? b.iota(*shape, getElementType(iota.getResult()), iota.getIotaDimension())
               : nullptr;
}

Value Folder::fold(DynamicBroadcastInDimOp broadcast) {
  std::optional<Extents> shape = getResultShape(broadcast.getOutputDimensions());
  if (!shape)
    return nullptr;
  Extents expected = solver.getShape(broadcast.getOperand());
  for (auto [extent, dim] : llvm::zip_equal(expected, broadcast.getBroadcastDimensions()))
    if (extent != 1)
      extent = (*shape)[dim];
  solver.conform(op->getOpOperand(0), expected);
  return b.broadcast(broadcast.getOperand(), *shape, broadcast.getBroadcastDimensions());
}

Value Folder::fold(DynamicReshapeOp reshape) {
  std::optional<Extents> shape = getResultShape(reshape.getOutputShape());
  if (!shape)
    return nullptr;
  AffineExpr one = solver.getConstant(1);
  solver.requireEqual(op, llvm::product_of(getExtents(reshape.getOperand()), one),
                      llvm::product_of(*shape, one));
  return b.reshape(reshape.getOperand(), *shape);
}

Value Folder::fold(DynamicPadOp pad) {
  std::optional<Dims> low = shapes.evaluateConstant(pad.getEdgePaddingLow());
  std::optional<Dims> high = shapes.evaluateConstant(pad.getEdgePaddingHigh());
  std::optional<Dims> interior = shapes.evaluateConstant(pad.getInteriorPadding());
  if (!interior || llvm::any_of(*interior, [](int64_t gap) { return gap < 0; }))
    return nullptr;
  if (!low || !high) {
    std::optional<Extents> first = shapes.evaluate(pad.getEdgePaddingLow());
    std::optional<Extents> last = shapes.evaluate(pad.getEdgePaddingHigh());
    return first && last ? buildPad(op, pad.getOperand(), pad.getPaddingValue(), *first, *last,
                                    *interior, solver)
                         : nullptr;
  }
  return PadOp::create(builder, op->getLoc(), pad.getType(), pad.getOperand(),
                       pad.getPaddingValue(), *low, *high, *interior);
}

Value Folder::fold(DynamicConvOp convolution) {
  std::optional<Extents> amounts = shapes.evaluate(convolution.getPadding());
  if (!amounts)
    return nullptr;
  NamedAttrList attributes(op->getAttrDictionary());
  Value input = convolution.getLhs();
  std::optional<Dims> padding = getConstants(*amounts);
  if (!padding) {
    Extents low(getRank(input), solver.getConstant(0)), high = low;
    Dims interior(low.size(), 0);
    Window window = Window::of(op);
    for (auto [i, axis, dim] : llvm::enumerate(
             window.axes, convolution.getDimensionNumbers().getInputSpatialDimensions())) {
      low[dim] = (*amounts)[2 * i];
      high[dim] = (*amounts)[2 * i + 1];
      interior[dim] = axis.baseDilation - 1;
    }
    input = buildPad(op, input, b.scalar(getElementType(input), 0), low, high, interior, solver);
    attributes.erase("lhs_dilation");
    padding = Dims(amounts->size(), 0);
  }
  auto type = RankedTensorType::get(getSizes(convolution.getPadding()), builder.getI64Type());
  attributes.set("padding", DenseIntElementsAttr::get(type, ArrayRef(*padding)));
  return builder
      .create(op->getLoc(), builder.getStringAttr(ConvolutionOp::getOperationName()),
              {input, convolution.getRhs()}, op->getResultTypes(), attributes)
      ->getResult(0);
}

Value Folder::getExtentValue(AffineExpr extent) {
  return buildExtentValue(builder, op->getLoc(), extent, builder.getI64Type());
}

/// Reads `operand` at the index whose coordinates, tensors of one shape, are `positions`.
Value Folder::gatherElements(Value operand, ArrayRef<Value> positions) {
  if (isEmptyTensor(operand.getType()))
    return b.zeros(withElementType(positions.front().getType(), getElementType(operand)));
  int64_t rank = getRank(positions.front());
  Value indices = b.concatenate(
      llvm::map_to_vector(positions, [&](Value position) { return b.appendUnitDim(position); }),
      rank);
  Dims all = getOtherDims(positions.size(), {});
  return GatherOp::create(
      builder, op->getLoc(), withElementType(positions.front().getType(), getElementType(operand)),
      operand, indices,
      GatherDimensionNumbersAttr::get(op->getContext(), {}, all, {}, {}, all, rank),
      Dims(all.size(), 1), false);
}

void Folder::requireFits(ArrayRef<AffineExpr> window, Value operand) {
  for (auto [size, extent] : llvm::zip_equal(window, solver.getShape(operand))) {
    solver.requireAtLeast(op, size, solver.getConstant(0));
    solver.requireAtLeast(op, extent, size);
  }
}

/// This is how JAX writes `x[a:b]` where a size is symbolic.
Value Folder::gatherOneSlice(DynamicGatherOp gather, ArrayRef<AffineExpr> window) {
  Value operand = gather.getOperand(), indices = gather.getStartIndices();
  ArrayRef<int64_t> indexMap = gather.getDimensionNumbers().getStartIndexMap();
  if (std::optional<Extents> given = shapes.evaluate(indices)) {
    Extents starts(window.size(), solver.getConstant(0)), shape = solver.getShape(operand);
    bool fits = true;
    for (auto [dim, start] : llvm::zip_equal(indexMap, *given)) {
      starts[dim] = start;
      fits &= solver.isNonNegative(start) && solver.isNonNegative(shape[dim] - window[dim] - start);
    }
    if (fits)
      return buildSlice(op, operand, starts, window);
  }
  SmallVector<Value> starts(window.size(), b.scalar(getElementType(indices), 0));
  for (auto [component, dim] : llvm::enumerate(indexMap))
    starts[dim] = b.pickAlong(b.reshape(indices, b.getShape(indexMap.size())), 0, component);
  return b.dynamicSliceToShape(operand, starts, window);
}

Value Folder::fold(DynamicGatherOp gather) {
  GatherDimensionNumbersAttr dims = gather.getDimensionNumbers();
  Value operand = gather.getOperand(), indices = gather.getStartIndices();
  if (std::optional<Dims> sizes = shapes.evaluateConstant(gather.getSliceSizes()))
    return GatherOp::create(builder, op->getLoc(), gather.getType(), operand, indices, dims, *sizes,
                            gather.getIndicesAreSorted());

  std::optional<Extents> window = shapes.evaluate(gather.getSliceSizes());
  if (!window)
    return nullptr;
  for (int64_t dim : dims.getCollapsedSliceDims())
    (*window)[dim] = solver.getConstant(1);
  for (int64_t dim : dims.getOperandBatchingDims())
    (*window)[dim] = solver.getConstant(1);
  Dims sizes(getTensorType(*window, builder.getI64Type()).getShape());
  bool isOneSlice = isStatic(indices) && !dims.getStartIndexMap().empty() &&
                    getType(indices).getNumElements() == dims.getStartIndexMap().size() &&
                    dims.getOperandBatchingDims().empty();
  if (!isOneSlice && ShapedType::isStaticShape(pick(sizes, dims.getStartIndexMap()))) {
    for (AffineExpr size : *window)
      solver.requireAtLeast(op, size, solver.getConstant(0));
    auto whole = GatherOp::create(builder, op->getLoc(), gather.getType(), operand, indices, dims,
                                  sizes, gather.getIndicesAreSorted());
    Extents shape = inferGatherExtents(whole, *window, solver);
    whole.getResult().setType(getTensorType(shape, getElementType(operand)));
    return whole;
  }

  int64_t vectorDim = dims.getIndexVectorDim();
  if (!dims.getOperandBatchingDims().empty() || getElementType(indices).isUnsignedInteger(64))
    return nullptr;
  if (vectorDim == getRank(indices))
    indices = b.appendUnitDim(indices);
  if (getSizes(indices)[vectorDim] != dims.getStartIndexMap().size())
    return nullptr;

  Extents extents = solver.getShape(operand);
  Extents batch = pick(solver.getShape(indices), getOtherDims(getRank(indices), vectorDim));
  Extents shape = batch;
  Dims kept = getOtherDims(extents.size(), dims.getCollapsedSliceDims());
  for (auto [position, dim] : llvm::zip_equal(dims.getOffsetDims(), kept))
    shape.insert(shape.begin() + position, (*window)[dim]);

  requireFits(*window, operand);
  if (isOneSlice)
    return b.reshape(gatherOneSlice(gather, *window), shape);

  // A gather clamps its starts by static sizes, so these windows are gathered element by element.
  Type i64 = builder.getI64Type();
  SmallVector<Value> positions(extents.size(), b.zeros(getTensorType(shape, i64)));
  for (auto [position, dim] : llvm::zip_equal(dims.getOffsetDims(), kept))
    positions[dim] = b.iota(shape, i64, position);
  for (auto [component, dim] : llvm::enumerate(dims.getStartIndexMap())) {
    Value start = b.pickAlong(b.convert(indices, i64), vectorDim, component);
    Value last = b.broadcast(getExtentValue(extents[dim] - (*window)[dim]), batch);
    start = b.apply<ClampOp>(b.splatLike(start, 0), start, last);
    positions[dim] =
        b.apply<AddOp>(positions[dim],
                       b.broadcast(start, shape, getOtherDims(shape.size(), dims.getOffsetDims())));
  }
  return gatherElements(operand, positions);
}

std::optional<Extents> matchSliceSizes(RealDynamicSliceOp slice, ShapeArithmetic &shapes) {
  auto sum = slice.getLimitIndices().getDefiningOp<AddOp>();
  if (!sum || sum.getLhs() != slice.getStartIndices() ||
      shapes.evaluateConstant(slice.getStrides()) != Dims(getRank(slice.getResult()), 1))
    return std::nullopt;
  return shapes.evaluate(sum.getRhs());
}

Value Folder::sliceFromData(RealDynamicSliceOp slice) {
  std::optional<Extents> shape = matchSliceSizes(slice, shapes);
  if (!shape)
    return nullptr;
  requireFits(*shape, slice.getOperand());
  auto starts = llvm::map_to_vector(llvm::seq<int64_t>(shape->size()), [&](int64_t dim) {
    return b.pickAlong(slice.getStartIndices(), 0, dim);
  });
  return b.dynamicSliceToShape(slice.getOperand(), starts, *shape);
}

Value Folder::fold(RealDynamicSliceOp slice) {
  Value operand = slice.getOperand();
  std::optional<Extents> starts = shapes.evaluate(slice.getStartIndices());
  std::optional<Extents> limits = shapes.evaluate(slice.getLimitIndices());
  std::optional<Dims> strides = shapes.evaluateConstant(slice.getStrides());
  if (!strides || llvm::any_of(*strides, [](int64_t stride) { return stride < 1; }))
    return nullptr;

  std::optional<Dims> knownStarts = shapes.evaluateConstant(slice.getStartIndices());
  std::optional<Dims> knownLimits = shapes.evaluateConstant(slice.getLimitIndices());
  if (knownStarts && knownLimits)
    return SliceOp::create(builder, op->getLoc(), slice.getType(), operand, *knownStarts,
                           *knownLimits, *strides);

  bool isDense = llvm::count(*strides, 1) == strides->size();
  if (isStatic(slice.getResult()) && isDense) {
    auto indices = llvm::map_to_vector(llvm::seq(getRank(operand)), [&](int64_t dim) {
      return b.pickAlong(slice.getStartIndices(), 0, dim);
    });
    return DynamicSliceOp::create(builder, op->getLoc(), slice.getType(), operand, indices,
                                  getSizes(slice.getResult()));
  }

  if (!starts || !limits)
    return sliceFromData(slice);
  Extents shape;
  for (auto [extent, start, limit, stride] :
       llvm::zip_equal(solver.getShape(operand), *starts, *limits, *strides)) {
    solver.requireAtLeast(op, start, solver.getConstant(0));
    solver.requireAtLeast(op, limit, start);
    solver.requireAtLeast(op, extent, limit);
    shape.push_back(solver.resolve((limit - start + stride - 1).floorDiv(stride)));
  }
  if (knownStarts)
    return b.sliceToShape(operand, *knownStarts, shape, *strides);
  Extents spanned;
  for (auto [start, limit] : llvm::zip_equal(*starts, *limits))
    spanned.push_back(solver.resolve(limit - start));
  return b.sliceToShape(buildSlice(op, operand, *starts, spanned), Dims(shape.size(), 0), shape,
                        *strides);
}

bool hasShapeOperands(Operation *op) {
  return isa<DynamicIotaOp, DynamicBroadcastInDimOp, DynamicReshapeOp, DynamicPadOp, DynamicConvOp,
             DynamicGatherOp, RealDynamicSliceOp>(op);
}

Value foldShapeOperands(Operation *op, ExtentSolver &solver, ShapeArithmetic &shapes) {
  Folder folder(op, solver, shapes);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<DynamicIotaOp, DynamicBroadcastInDimOp, DynamicReshapeOp, DynamicPadOp, DynamicConvOp,
            DynamicGatherOp, RealDynamicSliceOp>([&](auto typed) { return folder.fold(typed); });
}

Value buildExtentValue(OpBuilder &builder, Location loc, AffineExpr extent, Type element) {
  Value value = ExtentOp::create(builder, loc, builder.getI64Type(), getExtentMap(extent));
  if (element != value.getType())
    value = arith::TruncIOp::create(builder, loc, element, value);
  return tensor::FromElementsOp::create(builder, loc, RankedTensorType::get({}, element), value);
}

} // namespace tenon
