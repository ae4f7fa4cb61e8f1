#include "Core/Canonical/Patterns.h"
#include "Core/Ops/Builder.h"
#include "Dialect/Tenon/Attributes.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

namespace {

/// The elements that a slice picks.
struct Box {
  explicit Box(SliceOp op)
      : starts(op.getStartIndices()), sizes(getSizes(op.getResult())), strides(op.getStrides()) {
    for (auto [stride, size] : llvm::zip_equal(strides, sizes))
      stride = size == 1 ? 1 : stride;
  }

  int64_t getLast(int64_t dim) const { return starts[dim] + (sizes[dim] - 1) * strides[dim]; }

  /// Slices `value`, which has only the dimensions `dims`.
  Value read(TensorBuilder &b, Value value, ArrayRef<int64_t> dims) const {
    Dims limits = llvm::map_to_vector(dims, [&](int64_t dim) { return getLast(dim) + 1; });
    return b.slice(value, pick(starts, dims), limits, pick(strides, dims));
  }
  Value read(TensorBuilder &b, Value value) const {
    return read(b, value, getOtherDims(sizes.size(), {}));
  }

  Dims starts, sizes, strides;
};

} // namespace

static Value readThrough(TensorBuilder &b, Box box, SliceOp source) {
  Box inner(source);
  for (size_t dim : llvm::seq(box.sizes.size())) {
    box.starts[dim] = inner.starts[dim] + box.starts[dim] * inner.strides[dim];
    box.strides[dim] *= inner.strides[dim];
  }
  return box.read(b, source.getOperand());
}

static Value readThrough(TensorBuilder &b, const Box &box, BroadcastInDimOp source) {
  if (llvm::is_contained(getSizes(source.getOperand()), 1))
    return nullptr;
  ArrayRef<int64_t> dims = source.getBroadcastDimensions();
  return b.broadcast(box.read(b, source.getOperand(), dims), b.getShape(box.sizes), dims);
}

static Value readThrough(TensorBuilder &b, Box box, ConcatenateOp source) {
  int64_t dim = source.getDimension();
  for (Value piece : source.getInputs()) {
    int64_t size = getSizes(piece)[dim];
    if (box.starts[dim] < size)
      return box.getLast(dim) < size ? box.read(b, piece) : nullptr;
    box.starts[dim] -= size;
  }
  llvm_unreachable("the slice is in range");
}

static Value readThrough(TensorBuilder &b, Box box, PadOp source) {
  bool inside = true;
  for (auto [dim, size] : llvm::enumerate(getSizes(source.getOperand()))) {
    if (source.getInteriorPadding()[dim] != 0)
      return nullptr;
    box.starts[dim] -= source.getEdgePaddingLow()[dim];
    if (box.getLast(dim) < 0 || box.starts[dim] >= size)
      return b.broadcast(source.getPaddingValue(), b.getShape(box.sizes));
    inside = inside && box.starts[dim] >= 0 && box.getLast(dim) < size;
  }
  return inside ? box.read(b, source.getOperand()) : nullptr;
}

template <typename Source>
static LogicalResult sliceOf(SliceOp op, PatternRewriter &rewriter) {
  auto source = op.getOperand().getDefiningOp<Source>();
  if (!source || !isStatic(op.getOperand()) || !isStatic(op.getResult()))
    return failure();
  TensorBuilder b(rewriter, op);
  Value value = readThrough(b, Box(op), source);
  return value ? replace(rewriter, op, value) : failure();
}

static std::optional<int64_t> getConstantIndex(Value index) {
  if (std::optional<APInt> known = getSplatInteger(index))
    return toInt64(*known, getElementType(index));
  return std::nullopt;
}

static LogicalResult sliceAtConstants(DynamicSliceOp op, PatternRewriter &rewriter) {
  if (!isStatic(op.getOperand()) || !isStatic(op.getResult()))
    return failure();
  Dims starts, limits;
  for (auto [index, size, extent] :
       llvm::zip_equal(op.getStartIndices(), op.getSliceSizes(), getSizes(op.getOperand()))) {
    std::optional<int64_t> start = size == extent ? 0 : getConstantIndex(index);
    if (!start)
      return failure();
    starts.push_back(std::clamp<int64_t>(*start, 0, extent - size));
    limits.push_back(starts.back() + size);
  }
  TensorBuilder b(rewriter, op);
  return replace(rewriter, op, b.slice(op.getOperand(), starts, limits, Dims(starts.size(), 1)));
}

/// The rank-0 value that `value` repeats, if it is seen to.
static Value getRepeatedScalar(Value value) {
  while (isa_and_present<BroadcastInDimOp, stablehlo::ReshapeOp>(value.getDefiningOp()) &&
         getRank(value) != 0)
    value = value.getDefiningOp()->getOperand(0);
  return getRank(value) == 0 ? value : nullptr;
}

/// Choosing between a buffer and its update only chooses what goes into the window.
static LogicalResult selectWindow(SelectOp op, PatternRewriter &rewriter) {
  Value condition = getRepeatedScalar(op.getPred());
  for (bool onTrue : {true, false}) {
    auto update = op->getOperand(onTrue ? 1 : 2).getDefiningOp<DynamicUpdateSliceOp>();
    Value buffer = op->getOperand(onTrue ? 2 : 1);
    if (!condition || !update || update.getOperand() != buffer || !update->hasOneUse() ||
        !isStatic(update.getUpdate()))
      continue;
    TensorBuilder b(rewriter, op);
    Value window = update.getUpdate();
    Value old = b.dynamicSlice(buffer, update.getStartIndices(), getSizes(window));
    Value chosen = b.apply<SelectOp>(b.broadcast(condition, getExtents(window)),
                                     onTrue ? window : old, onTrue ? old : window);
    return replace(rewriter, op, b.dynamicUpdateSlice(buffer, chosen, update.getStartIndices()));
  }
  return failure();
}

static bool holdsOneIndex(Value indices, ArrayRef<int64_t> indexMap) {
  return isStatic(indices) && isa<IntegerType>(getElementType(indices)) &&
         getType(indices).getNumElements() == indexMap.size();
}

/// The start in each dimension that the only index vector of a gather or scatter names.
static SmallVector<Value> getStarts(TensorBuilder &b, Value indices, ArrayRef<int64_t> indexMap,
                                    int64_t rank) {
  SmallVector<Value> starts(rank, b.scalar(getElementType(indices), 0));
  Value vector = b.reshape(indices, b.getShape(indexMap.size()));
  for (auto [component, dim] : llvm::enumerate(indexMap))
    starts[dim] = b.pickAlong(vector, 0, component);
  return starts;
}

static LogicalResult gatherOneSlice(GatherOp op, PatternRewriter &rewriter) {
  ArrayRef<int64_t> indexMap = op.getDimensionNumbers().getStartIndexMap();
  if (!holdsOneIndex(op.getStartIndices(), indexMap) || llvm::is_contained(op.getSliceSizes(), 0) ||
      !isStatic(op.getResult()))
    return failure();
  TensorBuilder b(rewriter, op);
  auto starts = getStarts(b, op.getStartIndices(), indexMap, getRank(op.getOperand()));
  Value slice = b.dynamicSlice(op.getOperand(), starts, op.getSliceSizes());
  return replace(rewriter, op, b.reshape(slice, getExtents(op.getResult())));
}

/// Whether the window is wholly inside the inputs or wholly outside, whatever the index.
static bool isAllOrNothing(ScatterOp op, ArrayRef<int64_t> sizes) {
  if (op->hasAttr(kDropsWindowsAttrName))
    return true;
  DenseIntElementsAttr known;
  matchPattern(op.getScatterIndices(), m_Constant(&known));
  for (auto [component, dim] :
       llvm::enumerate(op.getScatterDimensionNumbers().getScatterDimsToOperandDims())) {
    if (sizes[dim] == 1)
      continue;
    int64_t start =
        known ? toInt64(known.getValues<APInt>()[component], known.getElementType()) : -1;
    if (start < 0 || start > getSizes(op.getResult(0))[dim] - sizes[dim])
      return false;
  }
  return true;
}

/// A scatter drops what is out of bounds while an update clamps its start, so the update then
/// writes back what it read.
static LogicalResult scatterOneWindow(ScatterOp op, PatternRewriter &rewriter) {
  ArrayRef<int64_t> indexMap = op.getScatterDimensionNumbers().getScatterDimsToOperandDims();
  Value first = op.getInputs()[0];
  if (!holdsOneIndex(op.getScatterIndices(), indexMap) || !isStatic(first) ||
      !isStatic(op.getUpdates()[0]))
    return failure();
  Dims sizes = getWindowSizes(op);
  if (!isAllOrNothing(op, sizes))
    return rewriter.notifyMatchFailure(op, "part of the window may be out of bounds");

  TensorBuilder b(rewriter, op);
  Type i64 = rewriter.getI64Type();
  auto starts = getStarts(b, op.getScatterIndices(), indexMap, sizes.size());
  Value inBounds = b.scalar(rewriter.getI1Type(), 1);
  for (int64_t dim : indexMap) {
    Value start = b.convert(starts[dim], i64);
    Value last = b.scalar(i64, getSizes(first)[dim] - sizes[dim]);
    inBounds =
        b.apply<AndOp>(inBounds, b.compare(ComparisonDirection::GE, start, b.scalar(i64, 0)));
    inBounds = b.apply<AndOp>(inBounds, b.compare(ComparisonDirection::LE, start, last));
  }

  SmallVector<Value> windows;
  for (Value input : op.getInputs())
    windows.push_back(b.squeeze(b.dynamicSlice(input, starts, sizes)));
  for (Value update : op.getUpdates())
    windows.push_back(b.squeeze(update));
  SmallVector<Value> results = b.map(op.getUpdateComputation(), windows);
  for (auto [result, input, old] : llvm::zip_first(results, op.getInputs(), windows)) {
    Value chosen = b.apply<SelectOp>(b.broadcast(inBounds, getExtents(old)), result, old);
    result = b.dynamicUpdateSlice(input, b.reshape(chosen, b.getShape(sizes)), starts);
  }
  return replace(rewriter, op, results);
}

/// Unlike an update, a pad fuses with its users.
static LogicalResult padInsteadOfUpdating(DynamicUpdateSliceOp op, PatternRewriter &rewriter) {
  Attribute fill = getSplat(op.getOperand());
  if (!fill || !isStatic(op.getOperand()) || !isStatic(op.getUpdate()))
    return failure();
  Dims low, high;
  for (auto [start, extent, size] :
       llvm::zip_equal(op.getStartIndices(), getSizes(op.getOperand()), getSizes(op.getUpdate()))) {
    std::optional<APInt> known = getSplatInteger(start);
    if (!known)
      return rewriter.notifyMatchFailure(op, "a start is not a constant");
    low.push_back(std::clamp<int64_t>(toInt64(*known, getElementType(start)), 0, extent - size));
    high.push_back(extent - size - low.back());
  }
  Value padding = TensorBuilder(rewriter, op).splat(fill, getElementType(op.getResult()), {});
  rewriter.replaceOpWithNewOp<PadOp>(op, op.getType(), op.getUpdate(), padding, low, high,
                                     Dims(low.size(), 0));
  return success();
}

void populateIndexingPatterns(RewritePatternSet &patterns) {
  patterns.add(padInsteadOfUpdating);
  patterns.add(sliceOf<SliceOp>).add(sliceOf<BroadcastInDimOp>);
  patterns.add(sliceOf<ConcatenateOp>).add(sliceOf<PadOp>);
  patterns.add(sliceAtConstants).add(selectWindow);
  patterns.add(gatherOneSlice).add(scatterOneWindow);
}

} // namespace tenon
