#include "Phases/Simplify/Loops/Batching.h"

#include "Core/Ops/Steering.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Simplify/Loops/Work.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static Dims shift(ArrayRef<int64_t> dims) {
  return llvm::map_to_vector<6>(dims, [](int64_t dim) { return dim + 1; });
}

static Dims prepend(int64_t first, ArrayRef<int64_t> rest) {
  Dims all{first};
  llvm::append_range(all, rest);
  return all;
}

static bool hasBatch(Value value, Value original) { return getRank(value) > getRank(original); }

/// How many leading operands of `op` get the batch. The others are scalars that all runs share.
static size_t countBatchedOperands(Operation *op) {
  if (isa<PadOp, DynamicSliceOp>(op))
    return 1;
  if (isa<DynamicUpdateSliceOp>(op))
    return 2;
  return isa<ReduceOp>(op) ? op->getNumResults() : op->getNumOperands();
}

bool Batcher::canBatch(Operation *op, function_ref<bool(Value)> varies) {
  if (!isElementOp(op) &&
      !isa<BroadcastInDimOp, TransposeOp, stablehlo::ReshapeOp, SliceOp, ReverseOp, PadOp,
           ConcatenateOp, DynamicSliceOp, DynamicUpdateSliceOp, GatherOp, ReduceOp, ScanOp, SortOp,
           DftOp, DotGeneralOp>(op))
    return false;
  return isAllStatic(op) && !TileSizes::of(op) &&
         (isa<DynamicSliceOp>(op) ||
          llvm::none_of(op->getOperands().drop_front(countBatchedOperands(op)), varies));
}

Extents Batcher::getBatchedShape(Value original) const {
  return getShape(prepend(runs, getSizes(original)));
}

Value Batcher::spread(Value value, Value original) {
  return hasBatch(value, original)
             ? value
             : broadcast(value, getBatchedShape(original), shift(getOtherDims(getRank(value), {})));
}

Value Batcher::moveDim(Value value, int64_t from, int64_t to) {
  Dims order = getOtherDims(getRank(value), from);
  order.insert(order.begin() + to, from);
  return transpose(value, order);
}

Value Batcher::reverse(Value value, int64_t dim) {
  return ReverseOp::create(builder, loc, value.getType(), value, ArrayRef(dim));
}

Value Batcher::batchDot(DotGeneralOp op, Values operands) {
  DotDims dims(op);
  std::array has{hasBatch(operands[0], op.getLhs()), hasBatch(operands[1], op.getRhs())};
  for (int side : {0, 1})
    if (has[side]) {
      dims.batch[side] =
          has[1 - side] ? prepend(0, shift(dims.batch[side])) : shift(dims.batch[side]);
      dims.contracting[side] = shift(dims.contracting[side]);
    }
  Value product =
      dot(operands[0], operands[1], dims, getElementType(op), op.getPrecisionConfigAttr());
  if (has[0] && has[1])
    return product;
  // The runs are the first free dimension of their side.
  return moveDim(product,
                 has[0] ? dims.batch[0].size() : getRank(operands[0]) - dims.contracting[0].size(),
                 0);
}

Value Batcher::batchGather(GatherOp op, Values operands) {
  GatherDimensionNumbersAttr old = op.getDimensionNumbers();
  bool inOperand = hasBatch(operands[0], op.getOperand());
  auto renumber = [&](ArrayRef<int64_t> dims) { return inOperand ? shift(dims) : Dims(dims); };
  auto extend = [&](const Dims &dims, int64_t first) {
    return inOperand ? prepend(first, dims) : dims;
  };
  auto numbers = GatherDimensionNumbersAttr::get(
      builder.getContext(), shift(old.getOffsetDims()), renumber(old.getCollapsedSliceDims()),
      extend(renumber(old.getOperandBatchingDims()), 0),
      extend(shift(old.getStartIndicesBatchingDims()), 0), renumber(old.getStartIndexMap()),
      old.getIndexVectorDim() + 1);
  return GatherOp::create(builder, loc, getTensorType(getBatchedShape(op), getElementType(op)),
                          operands[0], spread(operands[1], op.getStartIndices()), numbers,
                          extend(Dims(op.getSliceSizes()), 1));
}

Value Batcher::gatherSlices(DynamicSliceOp op, Values operands) {
  bool inOperand = hasBatch(operands[0], op.getOperand());
  Values starts;
  Dims indexed, sizes(op.getSliceSizes());
  for (auto [dim, start] : llvm::enumerate(op.getStartIndices()))
    if (hasBatch(operands[dim + 1], start) || sizes[dim] != getSizes(op.getOperand())[dim]) {
      starts.push_back(appendUnitDim(spread(operands[dim + 1], start)));
      indexed.push_back(dim + inOperand);
    }
  Dims batching(inOperand, 0);
  auto numbers =
      GatherDimensionNumbersAttr::get(builder.getContext(), shift(getOtherDims(sizes.size(), {})),
                                      {}, batching, batching, indexed, 1);
  return GatherOp::create(builder, loc, getTensorType(getBatchedShape(op), getElementType(op)),
                          operands[0], concatenate(starts, 1), numbers,
                          inOperand ? prepend(1, sizes) : sizes);
}

/// Makes the dimension numbers of `op` count the batch, which it passes through whole.
static void renumber(Operation *op, int64_t runs) {
  TypeSwitch<Operation *>(op)
      .Case([](BroadcastInDimOp op) {
        op.setBroadcastDimensions(prepend(0, shift(op.getBroadcastDimensions())));
      })
      .Case([](TransposeOp op) { op.setPermutation(prepend(0, shift(op.getPermutation()))); })
      .Case([&](SliceOp op) {
        op.setStartIndices(prepend(0, op.getStartIndices()));
        op.setLimitIndices(prepend(runs, op.getLimitIndices()));
        op.setStrides(prepend(1, op.getStrides()));
      })
      .Case([](PadOp op) {
        op.setEdgePaddingLow(prepend(0, op.getEdgePaddingLow()));
        op.setEdgePaddingHigh(prepend(0, op.getEdgePaddingHigh()));
        op.setInteriorPadding(prepend(0, op.getInteriorPadding()));
      })
      .Case([&](DynamicSliceOp op) { op.setSliceSizes(prepend(runs, op.getSliceSizes())); })
      .Case<ReverseOp, ReduceOp>([](auto op) { op.setDimensions(shift(op.getDimensions())); })
      .Case<ConcatenateOp, ScanOp, DftOp, SortOp>([](auto op) {
        // A negative dimension counts from the end.
        if (int64_t dim = op.getDimension(); dim >= 0)
          op.setDimension(dim + 1);
      });
}

Batcher::Values Batcher::batch(Operation *op, Values operands) {
  llvm::SaveAndRestore atOriginal(loc, op->getLoc());
  if (auto product = dyn_cast<DotGeneralOp>(op))
    return {batchDot(product, operands)};
  if (auto gather = dyn_cast<GatherOp>(op))
    return {batchGather(gather, operands)};
  if (auto slice = dyn_cast<DynamicSliceOp>(op);
      slice && llvm::any_of(llvm::drop_begin(operands), [](Value at) { return getRank(at) > 0; }))
    return {gatherSlices(slice, operands)};

  size_t count = countBatchedOperands(op);
  for (size_t i = 0; i < count; ++i) {
    operands[i] = spread(operands[i], op->getOperand(i));
    if (isElementOp(op) && getRank(op->getOperand(i)) == 0)
      operands[i] = broadcast(operands[i], getBatchedShape(op->getResult(0)), {0});
  }
  if (isa<DynamicSliceOp, DynamicUpdateSliceOp>(op))
    operands.insert(operands.begin() + count, count < operands.size()
                                                  ? scalar(getElementType(operands.back()), 0)
                                                  : index(0));
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  for (OpResult result : copy->getResults())
    result.setType(getTensorType(getBatchedShape(result), getElementType(result)));
  renumber(copy, runs);
  return copy->getResults();
}

} // namespace tenon
