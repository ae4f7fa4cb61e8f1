#include "Phases/Simplify/Loops/Axes.h"

#include "Core/Ops/Steering.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Simplify/Loops/Work.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// The dimension of each of the leading operands. The others do not vary.
using Links = std::optional<Dims>;

static Links linkIf(bool isAxis, Dims dims) { return isAxis ? Links(dims) : std::nullopt; }

static int64_t findPosition(ArrayRef<int64_t> dims, int64_t dim) {
  return llvm::is_contained(dims, dim) ? llvm::find(dims, dim) - dims.begin() : Axis::kAbsent;
}

static bool keepsExtent(Value from, Value to, int64_t dim) {
  return getSizes(from)[dim] == getSizes(to)[dim];
}

static Links link(BroadcastInDimOp op, int64_t dim) {
  int64_t source = findPosition(op.getBroadcastDimensions(), dim);
  bool varies = source != Axis::kAbsent && getSizes(op.getOperand())[source] != 1;
  return Dims{varies ? source : Axis::kAbsent};
}

static Links link(stablehlo::ReshapeOp op, int64_t dim) {
  for (const ReshapeGroup &group : getReshapeGroups(op))
    if (group.from.size() == 1 && group.to == Dims{dim})
      return group.from;
  return std::nullopt;
}

static Links link(DotGeneralOp op, int64_t dim) {
  DotDims dims(op);
  int64_t batches = dims.batch[0].size();
  if (dim < batches)
    return Dims{dims.batch[0][dim], dims.batch[1][dim]};
  Dims rows = dims.getFree(0, getRank(op.getLhs()));
  if (dim -= batches; dim < int64_t(rows.size()))
    return Dims{rows[dim]};
  return Dims{Axis::kAbsent, dims.getFree(1, getRank(op.getRhs()))[dim - rows.size()]};
}

/// The dimension of a gather's operand that its result's offset dimension `dim` runs along.
static int64_t getSlicedDim(GatherOp op, int64_t dim) {
  GatherDimensionNumbersAttr numbers = op.getDimensionNumbers();
  int64_t position = findPosition(numbers.getOffsetDims(), dim);
  Dims dropped(numbers.getCollapsedSliceDims());
  llvm::append_range(dropped, numbers.getOperandBatchingDims());
  return position == Axis::kAbsent ? position
                                   : getOtherDims(getRank(op.getOperand()), dropped)[position];
}

static Links link(GatherOp op, int64_t dim) {
  GatherDimensionNumbersAttr numbers = op.getDimensionNumbers();
  if (int64_t sliced = getSlicedDim(op, dim); sliced != Axis::kAbsent)
    return linkIf(op.getSliceSizes()[sliced] == getSizes(op.getOperand()) [sliced], { sliced });
  int64_t inIndices =
      getOtherDims(getRank(op.getStartIndices()), numbers.getIndexVectorDim())[findPosition(
          getOtherDims(getRank(op), numbers.getOffsetDims()), dim)];
  int64_t batch = findPosition(numbers.getStartIndicesBatchingDims(), inIndices);
  return Dims{batch == Axis::kAbsent ? batch : numbers.getOperandBatchingDims()[batch], inIndices};
}

static Links link(ScatterOp op, int64_t dim) {
  ScatterDimensionNumbersAttr numbers = op.getScatterDimensionNumbers();
  int64_t batch = findPosition(numbers.getInputBatchingDims(), dim);
  if (batch == Axis::kAbsent)
    return std::nullopt;
  int64_t inIndices = numbers.getScatterIndicesBatchingDims()[batch];
  Dims scattered = getOtherDims(getRank(op.getUpdates()[0]), numbers.getUpdateWindowDims());
  Dims dims(op.getNumResults(), dim);
  dims.push_back(inIndices);
  dims.append(op.getNumResults(), scattered[inIndices - (inIndices > numbers.getIndexVectorDim())]);
  return dims;
}

static Links link(Operation *op, int64_t dim) {
  if (isElementOp(op))
    return llvm::map_to_vector<6>(op->getOperands(),
                                  [&](Value in) { return getRank(in) ? dim : Axis::kAbsent; });
  Dims all(op->getNumOperands(), dim);
  return TypeSwitch<Operation *, Links>(op)
      .Case<BroadcastInDimOp, stablehlo::ReshapeOp, DotGeneralOp, GatherOp, ScatterOp>(
          [&](auto typed) { return link(typed, dim); })
      .Case([&](IotaOp op) { return linkIf(int64_t(op.getIotaDimension()) != dim, {}); })
      .Case([&](TransposeOp op) { return Dims{op.getPermutation()[dim]}; })
      .Case<SliceOp, DynamicSliceOp>(
          [&](auto op) { return linkIf(keepsExtent(op.getOperand(), op, dim), {dim}); })
      .Case([&](DynamicUpdateSliceOp op) {
        return linkIf(keepsExtent(op.getUpdate(), op, dim), {dim, dim});
      })
      .Case([&](PadOp op) {
        return linkIf(op.getEdgePaddingLow()[dim] == 0 && op.getEdgePaddingHigh()[dim] == 0 &&
                          op.getInteriorPadding()[dim] == 0,
                      {dim});
      })
      .Case([&](ReverseOp op) { return linkIf(!llvm::is_contained(op.getDimensions(), dim), all); })
      .Case<ConcatenateOp, ScanOp, SortOp>([&](auto op) {
        int64_t rank = getRank(op->getResult(0));
        return linkIf((int64_t(op.getDimension()) + rank) % rank != dim, all);
      })
      .Case([&](ReduceOp op) {
        return Dims(op.getNumResults(),
                    getOtherDims(getRank(op.getInputs()[0]), op.getDimensions())[dim]);
      })
      .Default([](Operation *) { return std::nullopt; });
}

std::optional<Axis> findAxis(Operation *op, int64_t dim) {
  Links links = isAllStatic(op) && !TileSizes::of(op) ? link(op, dim) : std::nullopt;
  if (!links)
    return std::nullopt;
  links->resize(op->getNumOperands(), Axis::kAbsent);
  return Axis{*links, dim};
}

std::optional<Axis> findAxis(OpOperand &use, int64_t dim) {
  Operation *op = use.getOwner();
  if (op->getNumResults() != 0 && isAllStatic(op))
    for (int64_t result : llvm::seq(getRank(op->getResult(0))))
      if (std::optional<Axis> axis = findAxis(op, result);
          axis && axis->operands[use.getOperandNumber()] == dim)
        return axis;
  return std::nullopt;
}

static Dims withEntry(ArrayRef<int64_t> entries, int64_t position, int64_t entry) {
  Dims changed(entries);
  changed[position] = entry;
  return changed;
}

void resize(Value value, int64_t dim, int64_t extent) {
  value.setType(getType(value).clone(withEntry(getSizes(value), dim, extent)));
}

void resize(Operation *op, const Axis &axis, int64_t extent) {
  for (Value result : op->getResults())
    resize(result, axis.result, extent);
  if (auto slice = dyn_cast<SliceOp>(op))
    slice.setLimitIndices(withEntry(slice.getLimitIndices(), axis.result, extent));
  if (auto slice = dyn_cast<DynamicSliceOp>(op))
    slice.setSliceSizes(withEntry(slice.getSliceSizes(), axis.result, extent));
  if (auto gather = dyn_cast<GatherOp>(op))
    if (int64_t sliced = getSlicedDim(gather, axis.result); sliced != Axis::kAbsent)
      gather.setSliceSizes(withEntry(gather.getSliceSizes(), sliced, extent));
}

} // namespace tenon
