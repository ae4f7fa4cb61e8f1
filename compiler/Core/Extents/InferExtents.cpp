#include "Core/Extents/Rules.h"
#include "Dialect/StableHLO/Factors.h"
#include "Dialect/StableHLO/Window.h"
#include "tenon/Dialect/CHLO.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {

using MaybeShape = std::optional<Extents>;

class Rules {
public:
  explicit Rules(ExtentSolver &solver) : solver(solver) {}

  MaybeShape inferSameShape(Operation *op, size_t count);
  MaybeShape inferBroadcasting(Operation *op);
  MaybeShape infer(TransposeOp op) { return pick(getShape(op, 0), op.getPermutation()); }
  MaybeShape infer(BroadcastOp op);
  MaybeShape infer(BroadcastInDimOp op);
  MaybeShape infer(stablehlo::ReshapeOp op);
  MaybeShape infer(SliceOp op);
  MaybeShape infer(DynamicSliceOp op);
  MaybeShape infer(DynamicUpdateSliceOp op);
  MaybeShape infer(PadOp op);
  MaybeShape infer(ConcatenateOp op);
  MaybeShape infer(GatherOp op);
  Extents inferGather(GatherOp op, ArrayRef<AffineExpr> window);
  MaybeShape infer(ScatterOp op);
  MaybeShape infer(ReduceOp op);
  MaybeShape infer(ReduceWindowOp op);
  MaybeShape infer(SelectAndScatterOp op);
  MaybeShape infer(BitcastConvertOp op);
  MaybeShape infer(chlo::TopKOp op);
  MaybeShape infer(DotOp op);
  MaybeShape infer(DotGeneralOp op);
  MaybeShape infer(ConvolutionOp op);
  MaybeShape infer(FftOp op);
  MaybeShape infer(BatchNormInferenceOp op);

private:
  Extents getShape(Operation *op, unsigned operand) {
    return solver.getShape(op->getOperand(operand));
  }
  Extents getConstants(Operation *op, ArrayRef<int64_t> sizes) {
    return getAffineConstantExprs(sizes, op->getContext());
  }
  void conformDims(OpOperand &operand, ArrayRef<int64_t> dims, ArrayRef<AffineExpr> extents);
  void conformIndices(OpOperand &indices, int64_t vectorDim, int64_t length);
  void requireFits(Operation *op, ArrayRef<AffineExpr> window, ArrayRef<AffineExpr> shape);
  MaybeShape inferDot(Operation *op, const DotDims &dims);
  AffineExpr countPlaces(Operation *op, AffineExpr extent, AffineExpr taps,
                         const Window::Axis &axis);
  Extents countPlaces(Operation *op, Extents shape);

  ExtentSolver &solver;
};

} // namespace

void Rules::conformDims(OpOperand &operand, ArrayRef<int64_t> dims, ArrayRef<AffineExpr> extents) {
  Extents shape = solver.getShape(operand.get());
  for (auto [dim, extent] : llvm::zip_equal(dims, extents))
    shape[dim] = extent;
  solver.conform(operand, shape);
}

void Rules::conformIndices(OpOperand &indices, int64_t vectorDim, int64_t length) {
  if (vectorDim < getRank(indices.get()))
    conformDims(indices, vectorDim, solver.getConstant(length));
}

void Rules::requireFits(Operation *op, ArrayRef<AffineExpr> window, ArrayRef<AffineExpr> shape) {
  for (auto [small, large] : llvm::zip_equal(window, shape))
    solver.requireAtLeast(op, large, small);
}

/// The first `count` operands have one shape, but for those of rank 0 that select and clamp allow.
MaybeShape Rules::inferSameShape(Operation *op, size_t count) {
  std::optional<Extents> shape;
  for (OpOperand &operand : op->getOpOperands().take_front(count)) {
    if (getRank(operand.get()) == 0)
      continue;
    if (!shape)
      shape = solver.getShape(operand.get());
    solver.conform(operand, *shape);
  }
  return shape.value_or(Extents());
}

/// For CHLO's `broadcast_*`. As in a dynamic_broadcast_in_dim, only a constant 1 is stretched.
MaybeShape Rules::inferBroadcasting(Operation *op) {
  Extents shape(getRank(op->getResult(0)), solver.getConstant(1));
  for (OpOperand &operand : op->getOpOperands()) {
    Extents expected = solver.getShape(operand.get());
    for (auto [extent, dim] : llvm::zip_equal(expected, getBroadcastDims(op, operand.get())))
      if (shape[dim] == 1)
        shape[dim] = extent;
      else if (extent != 1)
        extent = shape[dim];
    solver.conform(operand, expected);
  }
  return shape;
}

MaybeShape Rules::infer(BroadcastOp op) {
  Extents shape = getConstants(op, op.getBroadcastSizes());
  shape.append(getShape(op, 0));
  return shape;
}

MaybeShape Rules::infer(BroadcastInDimOp op) {
  if (!isStatic(op.getResult()))
    return std::nullopt;
  Extents shape = getExtents(op.getResult());
  for (auto [from, to] : llvm::enumerate(op.getBroadcastDimensions()))
    if (getShape(op, 0)[from] != 1)
      conformDims(op->getOpOperand(0), from, shape[to]);
  return shape;
}

MaybeShape Rules::infer(stablehlo::ReshapeOp op) {
  if (!isStatic(op.getResult()))
    return std::nullopt;
  solver.requireEqual(op, llvm::product_of(getShape(op, 0), solver.getConstant(1)),
                      solver.getConstant(getType(op.getResult()).getNumElements()));
  return getExtents(op.getResult());
}

MaybeShape Rules::infer(SliceOp op) {
  if (ShapedType::isDynamicShape(op.getLimitIndices()))
    return std::nullopt;
  requireFits(op, getConstants(op, op.getLimitIndices()), getShape(op, 0));
  Dims sizes;
  for (auto [start, limit, stride] :
       llvm::zip_equal(op.getStartIndices(), op.getLimitIndices(), op.getStrides())) {
    if (start < 0 || limit < start || stride < 1)
      return std::nullopt;
    sizes.push_back(llvm::divideCeilSigned(limit - start, stride));
  }
  return getConstants(op, sizes);
}

MaybeShape Rules::infer(DynamicSliceOp op) {
  if (ShapedType::isDynamicShape(op.getSliceSizes()))
    return std::nullopt;
  Extents shape = getConstants(op, op.getSliceSizes());
  requireFits(op, shape, getShape(op, 0));
  return shape;
}

MaybeShape Rules::infer(DynamicUpdateSliceOp op) {
  requireFits(op, getShape(op, 1), getShape(op, 0));
  return getShape(op, 0);
}

MaybeShape Rules::infer(PadOp op) {
  Extents shape = getShape(op, 0);
  for (auto [extent, low, high, interior] : llvm::zip_equal(
           shape, op.getEdgePaddingLow(), op.getEdgePaddingHigh(), op.getInteriorPadding())) {
    if (interior != 0 && extent != 0) {
      solver.requireAtLeast(op, extent, solver.getConstant(1));
      extent = extent + (extent - 1) * interior;
    }
    extent = extent + low + high;
    solver.requireAtLeast(op, extent, solver.getConstant(0));
  }
  return shape;
}

MaybeShape Rules::infer(ConcatenateOp op) {
  Extents shape = getShape(op, 0);
  int64_t dim = op.getDimension();
  Dims others = getOtherDims(shape.size(), dim);
  for (OpOperand &piece : op->getOpOperands().drop_front()) {
    conformDims(piece, others, pick(shape, others));
    shape[dim] = solver.resolve(shape[dim] + getExtents(piece.get())[dim]);
  }
  return shape;
}

MaybeShape Rules::infer(GatherOp op) {
  if (ShapedType::isDynamicShape(op.getSliceSizes()))
    return std::nullopt;
  return inferGather(op, getConstants(op, op.getSliceSizes()));
}

Extents Rules::inferGather(GatherOp op, ArrayRef<AffineExpr> window) {
  GatherDimensionNumbersAttr dims = op.getDimensionNumbers();
  Extents operand = getShape(op, 0);
  Dims unbatched = getOtherDims(operand.size(), dims.getOperandBatchingDims());
  requireFits(op, pick(window, unbatched), pick(operand, unbatched));
  conformIndices(op->getOpOperand(1), dims.getIndexVectorDim(), dims.getStartIndexMap().size());
  conformDims(op->getOpOperand(1), dims.getStartIndicesBatchingDims(),
              pick(operand, dims.getOperandBatchingDims()));

  Extents indices = getShape(op, 1);
  Extents shape = pick(indices, getOtherDims(indices.size(), dims.getIndexVectorDim()));
  llvm::erase_if(unbatched, [&](int64_t dim) {
    return llvm::is_contained(dims.getCollapsedSliceDims(), dim);
  });
  for (auto [position, dim] : llvm::zip_equal(dims.getOffsetDims(), unbatched))
    shape.insert(shape.begin() + position, window[dim]);
  return shape;
}

MaybeShape Rules::infer(ScatterOp op) {
  ScatterDimensionNumbersAttr dims = op.getScatterDimensionNumbers();
  unsigned count = op.getInputs().size();
  Extents shape = *inferSameShape(op, count);
  OpOperand &indices = op->getOpOperand(count), &first = op->getOpOperand(count + 1);
  conformIndices(indices, dims.getIndexVectorDim(), dims.getScatterDimsToOperandDims().size());
  conformDims(indices, dims.getScatterIndicesBatchingDims(),
              pick(shape, dims.getInputBatchingDims()));
  conformDims(
      first, getOtherDims(getRank(first.get()), dims.getUpdateWindowDims()),
      pick(getShape(op, count), getOtherDims(getRank(indices.get()), dims.getIndexVectorDim())));
  Extents updates = getShape(op, count + 1);
  for (OpOperand &update : op->getOpOperands().drop_front(count + 2))
    solver.conform(update, updates);

  Dims hidden(dims.getInsertedWindowDims());
  llvm::append_range(hidden, dims.getInputBatchingDims());
  requireFits(op, pick(updates, dims.getUpdateWindowDims()),
              pick(shape, getOtherDims(shape.size(), hidden)));
  for (int64_t dim : dims.getInsertedWindowDims())
    if (shape[dim] != 0)
      solver.requireAtLeast(op, shape[dim], solver.getConstant(1));
  return shape;
}

MaybeShape Rules::infer(ReduceOp op) {
  Extents shape = *inferSameShape(op, op.getInputs().size());
  return pick(shape, getOtherDims(shape.size(), op.getDimensions()));
}

/// Window::Axis::countPlaces, for symbolic sizes.
AffineExpr Rules::countPlaces(Operation *op, AffineExpr extent, AffineExpr taps,
                              const Window::Axis &axis) {
  if (axis.baseDilation != 1)
    extent = extent + getMax(solver, extent - 1, solver.getConstant(0)) * (axis.baseDilation - 1);
  extent = extent + axis.low + axis.high;
  solver.requireAtLeast(op, taps, solver.getConstant(1));
  AffineExpr count = solver.resolve((extent - axis.getSpan(taps)).floorDiv(axis.stride) + 1);
  if (isa<AffineConstantExpr>(count))
    return getMax(solver, count, solver.getConstant(0));
  solver.requireAtLeast(op, count, solver.getConstant(0));
  return count;
}

Extents Rules::countPlaces(Operation *op, Extents shape) {
  Window window = Window::of(op);
  for (auto [extent, axis] : llvm::zip_equal(shape, window.axes))
    extent = countPlaces(op, extent, solver.getConstant(axis.size), axis);
  return shape;
}

MaybeShape Rules::infer(ReduceWindowOp op) {
  return countPlaces(op, *inferSameShape(op, op.getInputs().size()));
}

MaybeShape Rules::infer(SelectAndScatterOp op) {
  solver.conform(op->getOpOperand(1), countPlaces(op, getShape(op, 0)));
  return getShape(op, 0);
}

/// A change of width adds or removes a last dimension, which holds the parts of one element.
MaybeShape Rules::infer(BitcastConvertOp op) {
  Extents shape = getShape(op, 0);
  ArrayRef<int64_t> sizes = getSizes(op.getResult());
  if (shape.size() > sizes.size())
    return isa<AffineConstantExpr>(shape.pop_back_val()) ? MaybeShape(shape) : std::nullopt;
  if (shape.size() < sizes.size()) {
    if (ShapedType::isDynamic(sizes.back()))
      return std::nullopt;
    shape.push_back(solver.getConstant(sizes.back()));
  }
  return shape;
}

MaybeShape Rules::infer(chlo::TopKOp op) {
  Extents shape = getShape(op, 0);
  solver.requireAtLeast(op, shape.back(), solver.getConstant(op.getK()));
  shape.back() = solver.getConstant(op.getK());
  return shape;
}

MaybeShape Rules::inferDot(Operation *op, const DotDims &dims) {
  Extents lhs = getShape(op, 0);
  conformDims(op->getOpOperand(1), dims.batch[1], pick(lhs, dims.batch[0]));
  // A sparse factor is shorter. Such products contract only static dimensions, which are verified.
  if (op->getNumOperands() == 2)
    conformDims(op->getOpOperand(1), dims.contracting[1], pick(lhs, dims.contracting[0]));
  Extents rhs = getShape(op, 1), shape = pick(lhs, dims.batch[0]);
  shape.append(pick(lhs, dims.getFree(0, lhs.size())));
  shape.append(pick(rhs, dims.getFree(1, rhs.size())));
  return shape;
}

/// Along a run-time extent, scales and sparsity indices follow their factor element by element.
MaybeShape Rules::infer(DotGeneralOp op) {
  DotDims dims(op);
  MaybeShape shape = inferDot(op, dims);
  if (op.getExtOperands().empty())
    return shape;
  for (int side : {0, 1}) {
    if (!ShapedType::isStaticShape(pick(getSizes(op->getOperand(side)), dims.contracting[side])))
      return std::nullopt;
    auto follow = [&](int64_t number, bool mayBroadcast) {
      OpOperand &operand = op->getOpOperand(number);
      Dims sizes(getSizes(operand.get())), factor(getSizes(op->getOperand(side)));
      for (auto [d, extent] : llvm::enumerate(getShape(op, side)))
        if (ShapedType::isDynamic(sizes[d]) ||
            (ShapedType::isDynamic(factor[d]) && !(mayBroadcast && sizes[d] == 1)))
          conformDims(operand, int64_t(d), extent);
    };
    if (auto scaling = getSide(op.getBlockScalingConfigAttr(), side)) {
      follow(scaling.getScaleIdx(), true);
      if (std::optional<int64_t> zero = scaling.getZeroIdx())
        solver.conform(op->getOpOperand(*zero), getShape(op, scaling.getScaleIdx()));
    }
    if (auto sparsity = getSide(op.getSparsityConfigAttr(), side))
      follow(sparsity.getIdx(), false);
  }
  return shape;
}

MaybeShape Rules::infer(DotOp op) {
  DotDims dims;
  dims.contracting = {Dims{getRank(op.getLhs()) - 1}, Dims{0}};
  return inferDot(op, dims);
}

/// What is divided into groups must be static.
MaybeShape Rules::infer(ConvolutionOp op) {
  ConvDimensionNumbersAttr dims = op.getDimensionNumbers();
  Extents lhs = getShape(op, 0), filter = getShape(op, 1), shape(lhs.size());
  AffineExpr batch = lhs[dims.getInputBatchDimension()];
  AffineExpr outputs = filter[dims.getKernelOutputFeatureDimension()];
  AffineExpr inputs = filter[dims.getKernelInputFeatureDimension()];
  if ((op.getBatchGroupCount() != 1 && !tenon::getConstants({batch, outputs})) ||
      (op.getFeatureGroupCount() != 1 && !tenon::getConstants({inputs, outputs})))
    return std::nullopt;
  conformDims(op->getOpOperand(0), dims.getInputFeatureDimension(),
              inputs * op.getFeatureGroupCount());
  shape[dims.getOutputBatchDimension()] = batch.floorDiv(op.getBatchGroupCount());
  shape[dims.getOutputFeatureDimension()] = outputs;
  Extents sizes = pick(filter, dims.getKernelSpatialDimensions());
  Window window = Window::of(op);
  for (auto [i, from, to] :
       llvm::enumerate(dims.getInputSpatialDimensions(), dims.getOutputSpatialDimensions()))
    shape[to] = countPlaces(op, lhs[from], sizes[i], window.axes[i]);
  return shape;
}

MaybeShape Rules::infer(FftOp op) {
  Extents whole = getShape(op, 0);
  whole.pop_back_n(op.getFftLength().size());
  whole.append(getConstants(op, op.getFftLength()));
  Extents half = whole;
  if (int64_t length = op.getFftLength().back())
    half.back() = solver.getConstant(length / 2 + 1);
  solver.conform(op->getOpOperand(0), op.getFftType() == FftType::IRFFT ? half : whole);
  return op.getFftType() == FftType::RFFT ? half : whole;
}

MaybeShape Rules::infer(BatchNormInferenceOp op) {
  Extents shape = getShape(op, 0);
  for (OpOperand &parameter : op->getOpOperands().drop_front())
    solver.conform(parameter, shape[op.getFeatureIndex()]);
  return shape;
}

Extents inferGatherExtents(GatherOp op, ArrayRef<AffineExpr> window, ExtentSolver &solver) {
  return Rules(solver).inferGather(op, window);
}

std::optional<Extents> inferExtents(Operation *op, ExtentSolver &solver) {
  Rules rules(solver);
  if (isElementOp(op) || isa<MapOp, SortOp, ReverseOp, chlo::ConstantLikeOp>(op))
    return rules.inferSameShape(op, op->getNumOperands());
  if (op->getName().getStringRef().starts_with("chlo.broadcast_"))
    return rules.inferBroadcasting(op);
  return llvm::TypeSwitch<Operation *, MaybeShape>(op)
      .Case<TransposeOp, BroadcastOp, BroadcastInDimOp, stablehlo::ReshapeOp, SliceOp,
            DynamicSliceOp, DynamicUpdateSliceOp, PadOp, ConcatenateOp, GatherOp, ScatterOp,
            ReduceOp, ReduceWindowOp, SelectAndScatterOp, BitcastConvertOp, chlo::TopKOp, DotOp,
            DotGeneralOp, ConvolutionOp, FftOp, BatchNormInferenceOp>(
          [&](auto typed) { return rules.infer(typed); })
      .Default([](Operation *) { return std::nullopt; });
}

} // namespace tenon
