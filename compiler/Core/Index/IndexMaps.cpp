#include "Core/Index/IndexMaps.h"

#include "Core/Index/ExactSources.h"
#include "Dialect/StableHLO/Window.h"
#include "Dialect/Tenon/Attributes.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

using Dims = ArrayRef<int64_t>;
using Sources = SmallVector<Source, 2>;

namespace {
/// Whether an index that is not meant is brought into bounds.
enum class Bounds { Clamped, Exact };
} // namespace

static Index limit(const Index &coordinate, const Index &extent, Bounds bounds) {
  return bounds == Bounds::Exact ? coordinate : clamp(coordinate, 0, extent - 1);
}

static void require(Source &source, const Index &condition) {
  if (condition.getRange().min < 0)
    source.conditions.push_back(condition);
}

static bool isImpossible(const Source &source) {
  return llvm::any_of(source.conditions, [](const Index &c) { return c.getRange().max < 0; });
}

/// The coordinate in a dimension of `extent` elements, `spacing` apart, that lies at `position`.
static Index locateInPadded(Source &source, const Index &position, const Index &extent,
                            int64_t spacing, Bounds bounds = Bounds::Clamped) {
  require(source, position);
  require(source, (extent - 1) * spacing - position);
  require(source, mod(position, spacing) * -1);
  return limit(floorDiv(position, spacing), extent, bounds);
}

static Indices mapView(Operation *op, ArrayRef<Index> index, IndexContext &context) {
  Indices shape = context.shapeOf(op->getOperand(0));
  if (isa<ReshapeOp>(op))
    return reshapeIndex(index, context.shapeOf(op->getResult(0)), shape);
  Indices mapped(shape.size());
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (auto broadcast = dyn_cast<BroadcastInDimOp>(op))
      mapped[dim] = shape[dim] == 1 ? 0 : index[broadcast.getBroadcastDimensions()[dim]];
    else if (auto transpose = dyn_cast<TransposeOp>(op))
      mapped[transpose.getPermutation()[dim]] = index[dim];
    else if (auto slice = dyn_cast<SliceOp>(op))
      mapped[dim] = index[dim] * slice.getStrides()[dim] + slice.getStartIndices()[dim];
    else if (llvm::is_contained(cast<ReverseOp>(op).getDimensions(), dim))
      mapped[dim] = shape[dim] - 1 - index[dim];
    else
      mapped[dim] = index[dim];
  }
  return mapped;
}

static Sources mapPad(PadOp op, ArrayRef<Index> index, IndexContext &context, Bounds bounds) {
  Source inside{op.getOperand()}, padding{op.getPaddingValue()};
  for (auto [dim, extent] : llvm::enumerate(context.shapeOf(op.getOperand())))
    inside.index.push_back(locateInPadded(inside, index[dim] - op.getEdgePaddingLow()[dim], extent,
                                          op.getInteriorPadding()[dim] + 1, bounds));
  if (isImpossible(inside))
    return {padding};
  return inside.conditions.empty() ? Sources{inside} : Sources{inside, padding};
}

static Sources mapConcatenate(ConcatenateOp op, ArrayRef<Index> index, IndexContext &context,
                              Bounds bounds) {
  size_t dim = op.getDimension();
  Sources sources;
  Index position = index[dim];
  for (Value input : op.getInputs()) {
    Index extent = context.shapeOf(input)[dim];
    Source source{input, Indices(index)};
    require(source, extent - 1 - position);
    if (!isImpossible(source)) {
      source.index[dim] = limit(position, extent, bounds);
      sources.push_back(source);
      if (source.conditions.empty())
        break;
    }
    position = position - extent;
  }
  // A loop that never runs may ask for an element past the end.
  if (sources.empty())
    sources.push_back({op.getInputs().front(), Indices(index.size())});
  sources.back().conditions.clear();
  return sources;
}

/// Moves `index` of a window by `starts`, clamped so that the whole window is in `tensor`.
static Source placeWindow(Value tensor, Value window, ValueRange starts, ArrayRef<Index> index,
                          IndexContext &context) {
  Indices shape = context.shapeOf(tensor), sizes = context.shapeOf(window);
  Source source{tensor};
  for (auto [dim, start] : llvm::enumerate(starts))
    source.index.push_back(index[dim] +
                           clamp(context.lookup(start, {}), 0, shape[dim] - sizes[dim]));
  return source;
}

namespace {
/// The dimension numbers that gather and scatter have in common.
struct Indexing {
  Value indices;
  Dims windowDims, collapsedDims, operandBatchDims, indicesBatchDims, startDims;
  int64_t indexVectorDim;

  /// Splits the operand's index into the looked-up start of the window and the offset from it.
  std::pair<Indices, Indices> map(ArrayRef<Index> index, size_t rank, IndexContext &context) const {
    Indices at;
    for (auto [dim, coordinate] : llvm::enumerate(index))
      if (!llvm::is_contained(windowDims, dim))
        at.push_back(coordinate);
    bool hasVectorDim = indexVectorDim < cast<ShapedType>(indices.getType()).getRank();
    if (hasVectorDim)
      at.insert(at.begin() + indexVectorDim, 0);

    Indices start(rank), offset(rank);
    for (auto [operandDim, indicesDim] : llvm::zip_equal(operandBatchDims, indicesBatchDims))
      offset[operandDim] = at[indicesDim];
    for (auto [component, dim] : llvm::enumerate(startDims)) {
      if (hasVectorDim)
        at[indexVectorDim] = component;
      start[dim] = context.lookup(indices, at);
    }
    const int64_t *window = windowDims.begin();
    for (size_t dim = 0; dim < rank; ++dim)
      if (!llvm::is_contained(collapsedDims, dim) && !llvm::is_contained(operandBatchDims, dim))
        offset[dim] = index[*window++];
    return {start, offset};
  }
};
} // namespace

static Source mapGather(GatherOp op, ArrayRef<Index> index, IndexContext &context) {
  auto dims = op.getDimensionNumbers();
  Indexing indexing{op.getStartIndices(),
                    dims.getOffsetDims(),
                    dims.getCollapsedSliceDims(),
                    dims.getOperandBatchingDims(),
                    dims.getStartIndicesBatchingDims(),
                    dims.getStartIndexMap(),
                    dims.getIndexVectorDim()};
  Indices shape = context.shapeOf(op.getOperand());
  auto [start, offset] = indexing.map(index, shape.size(), context);
  for (int64_t dim : indexing.startDims) {
    // A collapsed dimension may have slice size 0, yet an element is read.
    int64_t size = std::max<int64_t>(op.getSliceSizes()[dim], 1);
    offset[dim] = offset[dim] + clamp(start[dim], 0, shape[dim] - size);
  }
  return {op.getOperand(), offset};
}

static Source mapScatter(ScatterOp op, ArrayRef<Index> index, IndexContext &context) {
  auto dims = op.getScatterDimensionNumbers();
  Indexing indexing{op.getScatterIndices(),
                    dims.getUpdateWindowDims(),
                    dims.getInsertedWindowDims(),
                    dims.getInputBatchingDims(),
                    dims.getScatterIndicesBatchingDims(),
                    dims.getScatterDimsToOperandDims(),
                    dims.getIndexVectorDim()};
  Source target{op.getInputs().front()};
  Indices shape = context.shapeOf(target.tensor);
  auto [start, offset] = indexing.map(index, shape.size(), context);
  target.index = offset;
  // The first and last element of the window, or of as much of it as is kept or dropped together.
  Indices first = offset, last = offset;
  if (op->hasAttr(kDropsWindowsAttrName)) {
    Indices corner = context.shapeOf(op.getUpdates().front());
    for (Index &coordinate : corner)
      coordinate = coordinate - 1;
    first.assign(shape.size(), 0);
    last = indexing.map(corner, shape.size(), context).second;
  }
  for (int64_t dim : indexing.startDims) {
    target.index[dim] = start[dim] + offset[dim];
    require(target, start[dim] + first[dim]);
    require(target, shape[dim] - 1 - start[dim] - last[dim]);
  }
  return target;
}

bool tenon::isView(Operation *op) {
  return isa<BroadcastInDimOp, ReshapeOp, TransposeOp, SliceOp, ReverseOp>(op);
}

bool tenon::movesData(Operation *op) {
  return isView(op) || isa<PadOp, ConcatenateOp, DynamicSliceOp, GatherOp>(op);
}

static Sources mapSources(Operation *op, ArrayRef<Index> index, IndexContext &context,
                          Bounds bounds) {
  if (auto pad = dyn_cast<PadOp>(op))
    return mapPad(pad, index, context, bounds);
  if (auto concatenate = dyn_cast<ConcatenateOp>(op))
    return mapConcatenate(concatenate, index, context, bounds);
  if (auto gather = dyn_cast<GatherOp>(op))
    return {mapGather(gather, index, context)};
  if (auto slice = dyn_cast<DynamicSliceOp>(op))
    return {placeWindow(slice.getOperand(), slice, slice.getStartIndices(), index, context)};
  return {Source{op->getOperand(0), mapView(op, index, context)}};
}

Sources tenon::getSources(Operation *op, ArrayRef<Index> index, IndexContext &context) {
  return mapSources(op, index, context, Bounds::Clamped);
}

Sources tenon::getExactSources(Operation *op, ArrayRef<Index> index, IndexContext &context) {
  return mapSources(op, index, context, Bounds::Exact);
}

ArrayRef<Index> tenon::getOperandIndex(Value operand, ArrayRef<Index> index) {
  return index.take_front(cast<ShapedType>(operand.getType()).getRank());
}

Source tenon::getDestination(Operation *op, ArrayRef<Index> index, IndexContext &context) {
  if (auto update = dyn_cast<DynamicUpdateSliceOp>(op))
    return placeWindow(update.getOperand(), update.getUpdate(), update.getStartIndices(), index,
                       context);
  return mapScatter(cast<ScatterOp>(op), index, context);
}

bool tenon::accumulates(Operation *op) {
  return isa<ReduceOp, ReduceWindowOp, DotGeneralOp, ConvolutionOp>(op);
}

bool tenon::isShortReduction(Operation *op) {
  IndexContext context;
  return isa<ReduceOp>(op) && product(getTermShape(op, context)).getRange().max <= kMaxShortTerms;
}

size_t tenon::countUpdatedOperands(Operation *op) {
  return isa<ScatterOp, DynamicUpdateSliceOp>(op) ? op->getNumResults() : 0;
}

static Indices pick(ArrayRef<Index> values, Dims dims) {
  return llvm::map_to_vector<4>(dims, [&](int64_t dim) { return values[dim]; });
}

static SmallVector<int64_t> getSortedDims(ReduceOp op) {
  SmallVector<int64_t> dims(op.getDimensions());
  llvm::sort(dims);
  return dims;
}

Indices tenon::getTermShape(Operation *op, IndexContext &context) {
  Indices shape = context.shapeOf(op->getOperand(0));
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return pick(shape, getSortedDims(reduce));
  if (auto dot = dyn_cast<DotGeneralOp>(op))
    return pick(shape, dot.getDotDimensionNumbers().getLhsContractingDimensions());
  if (auto convolution = dyn_cast<ConvolutionOp>(op)) {
    auto dims = convolution.getDimensionNumbers();
    Indices filter = context.shapeOf(convolution.getRhs());
    Indices window = pick(filter, dims.getKernelSpatialDimensions());
    window.push_back(filter[dims.getKernelInputFeatureDimension()]);
    return window;
  }
  return llvm::to_vector_of<Index, 4>(Window::of(op).list(&Window::Axis::size));
}

/// Reads `tensor` with `fixed` at `dims`, and the next of `free` in each other dimension.
static Source interleave(Value tensor, Dims dims, ArrayRef<Index> fixed, ArrayRef<Index> &free) {
  Source source{tensor};
  for (int64_t dim = 0; dim < cast<ShapedType>(tensor.getType()).getRank(); ++dim) {
    const int64_t *found = llvm::find(dims, dim);
    source.index.push_back(found != dims.end() ? fixed[found - dims.begin()]
                                               : free.consume_front());
  }
  return source;
}

static Sources mapDot(DotGeneralOp op, ArrayRef<Index> index, ArrayRef<Index> point) {
  auto dims = op.getDotDimensionNumbers();
  size_t batchRank = dims.getLhsBatchingDimensions().size();
  Indices fixed(index.take_front(batchRank));
  llvm::append_range(fixed, point);
  ArrayRef<Index> free = index.drop_front(batchRank);
  auto factor = [&](Value tensor, Dims batch, Dims contracting) {
    SmallVector<int64_t> fixedDims(batch);
    llvm::append_range(fixedDims, contracting);
    return interleave(tensor, fixedDims, fixed, free);
  };
  return {factor(op.getLhs(), dims.getLhsBatchingDimensions(), dims.getLhsContractingDimensions()),
          factor(op.getRhs(), dims.getRhsBatchingDimensions(), dims.getRhsContractingDimensions())};
}

static Sources mapConvolution(ConvolutionOp op, ArrayRef<Index> index, ArrayRef<Index> point,
                              IndexContext &context) {
  auto dims = op.getDimensionNumbers();
  Indices inputShape = context.shapeOf(op.getLhs()), resultShape = context.shapeOf(op);
  Indices terms = getTermShape(op, context);
  Source input{op.getLhs(), Indices(index.size())}, filter{op.getRhs(), Indices(index.size())};

  const Index &feature = index[dims.getOutputFeatureDimension()];
  auto groupOf = [&](int64_t groups) {
    const Index &features = resultShape[dims.getOutputFeatureDimension()];
    return groups == 1 ? 0 : floorDiv(feature, floorDiv(features, groups));
  };
  int64_t batchDim = dims.getOutputBatchDimension();
  input.index[dims.getInputBatchDimension()] =
      groupOf(op.getBatchGroupCount()) * resultShape[batchDim] + index[batchDim];
  input.index[dims.getInputFeatureDimension()] =
      groupOf(op.getFeatureGroupCount()) * terms.back() + point.back();
  filter.index[dims.getKernelInputFeatureDimension()] = point.back();
  filter.index[dims.getKernelOutputFeatureDimension()] = feature;

  Window window = Window::of(op);
  for (auto [i, axis, dim] : llvm::enumerate(window.axes, dims.getInputSpatialDimensions())) {
    Index position = axis.locate(index[dims.getOutputSpatialDimensions()[i]], point[i]);
    input.index[dim] = locateInPadded(input, position, inputShape[dim], axis.baseDilation);
    filter.index[dims.getKernelSpatialDimensions()[i]] =
        axis.isReversed ? terms[i] - 1 - point[i] : point[i];
  }
  return {input, filter};
}

static Source mapWindow(const Window &window, Value input, ArrayRef<Index> index,
                        ArrayRef<Index> point, IndexContext &context, Bounds bounds) {
  Source source{input};
  for (auto [dim, axis, extent] : llvm::enumerate(window.axes, context.shapeOf(input)))
    source.index.push_back(locateInPadded(source, axis.locate(index[dim], point[dim]), extent,
                                          axis.baseDilation, bounds));
  return source;
}

Sources tenon::getTerm(Operation *op, ArrayRef<Index> index, ArrayRef<Index> point,
                       IndexContext &context) {
  if (auto dot = dyn_cast<DotGeneralOp>(op))
    return mapDot(dot, index, point);
  if (auto convolution = dyn_cast<ConvolutionOp>(op))
    return mapConvolution(convolution, index, point, context);
  Sources inputs;
  for (Value input : op->getOperands().take_front(op->getNumResults())) {
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      ArrayRef<Index> kept = index;
      inputs.push_back(interleave(input, getSortedDims(reduce), point, kept));
    } else {
      inputs.push_back(mapWindow(Window::of(op), input, index, point, context, Bounds::Clamped));
    }
  }
  return inputs;
}

Sources tenon::getExactTerm(ReduceWindowOp op, ArrayRef<Index> index, ArrayRef<Index> point,
                            IndexContext &context) {
  return llvm::map_to_vector<2>(op.getInputs(), [&](Value input) {
    return mapWindow(Window::of(op), input, index, point, context, Bounds::Exact);
  });
}
