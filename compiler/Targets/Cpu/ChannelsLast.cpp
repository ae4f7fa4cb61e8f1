// Each convolution is rewritten to produce its features last, followed by a transpose back. That
// transpose then moves through the ops that follow, until the next convolution absorbs it.
#include "Core/Ops/Builder.h"
#include "Core/Ops/Reducers.h"
#include "Targets/Cpu/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_CHANNELSLASTPASS
#include "Targets/Cpu/Passes.h.inc"

static Dims getOrderWithLast(int64_t rank, int64_t dim) {
  Dims order = getOtherDims(rank, dim);
  order.push_back(dim);
  return order;
}

static bool endsInSpace(const ConvLayout &layout) {
  return llvm::is_contained(layout.spatial, layout.spatial.size() + 1);
}

/// Reorders the attributes that have an entry, or a pair of them, for each dimension.
static void permuteWindow(Operation *op, ArrayRef<int64_t> order) {
  for (NamedAttribute named : op->getAttrDictionary()) {
    if (!op->getInherentAttr(named.getName()))
      continue;
    if (auto sizes = dyn_cast<DenseI64ArrayAttr>(named.getValue())) {
      op->setAttr(named.getName(),
                  DenseI64ArrayAttr::get(op->getContext(), pick(sizes.asArrayRef(), order)));
    } else if (auto padding = dyn_cast<DenseIntElementsAttr>(named.getValue())) {
      Dims pairs;
      for (int64_t dim : order)
        pairs.append(
            {padding.getValues<int64_t>()[2 * dim], padding.getValues<int64_t>()[2 * dim + 1]});
      op->setAttr(named.getName(), DenseIntElementsAttr::get(padding.getType(), ArrayRef(pairs)));
    }
  }
}

namespace {

class LayoutMover {
public:
  explicit LayoutMover(MLIRContext *context) : rewriter(context) {}
  void visit(Operation *op);

private:
  void moveConvolution(ConvolutionOp op);
  void moveReduce(ReduceOp op, const Dims &order);
  void move(Operation *op, const Dims &order);
  void replace(Operation *op, ValueRange results, const Dims &order, bool keepMoving = true);
  Type getMovedType(Value value, const Dims &order) {
    return getTensorType(pick(getExtents(value), order), getElementType(value));
  }

  IRRewriter rewriter;
  /// For each transpose back, the order of dimensions that undoes it.
  DenseMap<Value, Dims> orders;
};

} // namespace

void LayoutMover::replace(Operation *op, ValueRange results, const Dims &order, bool keepMoving) {
  TensorBuilder b(rewriter, op);
  SmallVector<Value> restored;
  for (Value result : results) {
    restored.push_back(b.transpose(result, invertPermutationVector(order)));
    if (keepMoving && !llvm::is_sorted(order))
      orders[restored.back()] = order;
  }
  rewriter.replaceOp(op, restored);
}

void LayoutMover::moveConvolution(ConvolutionOp op) {
  ConvDims dims(op);
  if (!endsInSpace(dims.input) && !endsInSpace(dims.output))
    return;
  // In a filter's gradient the channels are the batch, so an order already chosen comes first.
  int64_t rank = getRank(op.getLhs());
  auto chooseOrder = [&](const ConvLayout &layout) {
    return getOrderWithLast(rank, endsInSpace(layout) ? layout.feature : rank - 1);
  };
  Dims inputOrder = orders.lookup_or(op.getLhs(), chooseOrder(dims.input));
  Dims outputOrder = chooseOrder(dims.output);
  bool isActivation = dims.output.outer < dims.output.feature;

  Value input = TensorBuilder(rewriter, op).transpose(op.getLhs(), inputOrder);
  Operation *moved =
      recreate(rewriter, op, {input, op.getRhs()}, getMovedType(op.getResult(), outputOrder));
  dims.input = dims.input.renumber(invertPermutationVector(inputOrder));
  dims.output = dims.output.renumber(invertPermutationVector(outputOrder));
  dims.applyTo(cast<ConvolutionOp>(moved));
  replace(op, moved->getResults(), outputOrder, isActivation);
}

void LayoutMover::moveReduce(ReduceOp op, const Dims &order) {
  if (!Reducer(op.getBody()).isCommutative())
    return;
  TensorBuilder b(rewriter, op);
  Dims dims = getPositions(op.getDimensions(), order);
  llvm::sort(dims);
  Dims kept = getPositions(order, getOtherDims(order.size(), op.getDimensions()));
  replace(op, b.rebuildReduce(op, b.transpose(op.getInputs()[0], order), dims), kept);
}

void LayoutMover::move(Operation *op, const Dims &order) {
  TensorBuilder b(rewriter, op);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return getRank(operand) == 0 ? operand : b.transpose(operand, order);
  });
  auto types = llvm::map_to_vector(op->getResults(),
                                   [&](Value result) { return getMovedType(result, order); });
  Operation *moved = recreate(rewriter, op, operands, types);
  if (auto concatenate = dyn_cast<ConcatenateOp>(moved))
    concatenate.setDimension(getPositions(concatenate.getDimension(), order).front());
  else if (auto reverse = dyn_cast<ReverseOp>(moved))
    reverse.setDimensions(getPositions(reverse.getDimensions(), order));
  else if (!isElementOp(moved))
    permuteWindow(moved, order);
  replace(op, moved->getResults(), order);
}

/// Whether reordering the dimensions keeps the order of the elements within each window.
static bool keepsWindowOrder(std::optional<ArrayRef<int64_t>> window, const Dims &order) {
  return !window || llvm::is_sorted(llvm::filter_to_vector(
                        order, [&](int64_t dim) { return (*window)[dim] != 1; }));
}

void LayoutMover::visit(Operation *op) {
  if (auto convolution = dyn_cast<ConvolutionOp>(op))
    return moveConvolution(convolution);
  auto moved = llvm::find_if(op->getOperands(), [&](Value in) { return orders.contains(in); });
  if (moved == op->operand_end())
    return;
  Dims order = orders.lookup(*moved);
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return moveReduce(reduce, order);
  auto pool = dyn_cast<ReduceWindowOp>(op);
  auto unpool = dyn_cast<SelectAndScatterOp>(op);
  if (isElementOp(op) || isa<PadOp, SliceOp, ReverseOp, ConcatenateOp>(op) ||
      (pool && keepsWindowOrder(pool.getWindowDimensions(), order)) ||
      (unpool && keepsWindowOrder(unpool.getWindowDimensions(), order)))
    move(op, order);
}

namespace {
struct ChannelsLastPass : impl::ChannelsLastPassBase<ChannelsLastPass> {
  void runOnOperation() override {
    LayoutMover mover(&getContext());
    getOperation().walk([&](Operation *op) { mover.visit(op); });
  }
};
} // namespace

} // namespace tenon
