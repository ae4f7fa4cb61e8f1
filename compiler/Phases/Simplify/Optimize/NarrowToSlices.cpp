// An op of which only one slice is used is computed on slices of its operands instead.
#include "Core/Ops/Builder.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_NARROWTOSLICESPASS
#include "Phases/Simplify/Passes.h.inc"

namespace {
/// The part of one dimension that a slice keeps.
struct Span {
  bool operator==(const Span &) const = default;

  int64_t size;
  /// Where it starts: at `index`, which is clamped, or if that is null at `offset`.
  int64_t offset = 0;
  Value index;
};
using Box = SmallVector<Span>;
} // namespace

static Box getWhole(Value value) {
  return llvm::map_to_vector(getSizes(value), [](int64_t size) { return Span{size}; });
}

static std::optional<Box> getBox(OpOperand &use) {
  Operation *op = use.getOwner();
  if (!isa<SliceOp, DynamicSliceOp>(op) || use.getOperandNumber() != 0 ||
      !isStatic(op->getResult(0)))
    return std::nullopt;
  Box box = getWhole(op->getResult(0));
  for (auto [dim, span] : llvm::enumerate(box)) {
    if (span.size == getSizes(use.get())[dim])
      continue;
    auto slice = dyn_cast<SliceOp>(op);
    if (!slice)
      span.index = op->getOperand(1 + dim);
    else if (span.size == 1 || slice.getStrides()[dim] == 1)
      span.offset = slice.getStartIndices()[dim];
    else
      return std::nullopt;
  }
  return box;
}

/// The box that all the uses of `value` slice from it in its own block, if there is one.
static std::optional<Box> getUsedBox(Value value) {
  std::optional<Box> common;
  for (OpOperand &use : value.getUses()) {
    std::optional<Box> box = getBox(use);
    if (!box || use.getOwner()->getBlock() != value.getParentBlock() || (common && box != common))
      return std::nullopt;
    common = box;
  }
  return common;
}

/// The box of each operand that `box` of the result needs, if that is all that it needs.
static std::optional<SmallVector<Box>> getOperandBoxes(Operation *op, const Box &box) {
  SmallVector<Box> boxes = llvm::map_to_vector(op->getOperands(), getWhole);
  auto assign = [&](Box &operand, ArrayRef<int64_t> dims, size_t first) {
    for (auto [place, dim] : llvm::enumerate(dims))
      operand[dim] = box[first + place];
    return first + dims.size();
  };
  if (isElementOp(op)) {
    llvm::fill(boxes, box);
  } else if (auto transpose = dyn_cast<TransposeOp>(op)) {
    assign(boxes[0], transpose.getPermutation(), 0);
  } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
    assign(boxes[0], getOtherDims(boxes[0].size(), reduce.getDimensions()), 0);
  } else if (auto broadcast = dyn_cast<BroadcastInDimOp>(op)) {
    for (auto [span, dim] : llvm::zip_equal(boxes[0], broadcast.getBroadcastDimensions()))
      span = span.size == 1 ? span : box[dim];
  } else if (auto dot = dyn_cast<DotGeneralOp>(op)) {
    DotDims dims(dot);
    assign(boxes[0], dims.batch[0], 0);
    size_t next = assign(boxes[1], dims.batch[1], 0);
    for (int side : {0, 1})
      next = assign(boxes[side], dims.getFree(side, boxes[side].size()), next);
  } else {
    Box whole = getWhole(op->getResult(0));
    for (const ReshapeGroup &group : getReshapeGroups(cast<stablehlo::ReshapeOp>(op))) {
      if (group.from.size() == 1 && group.to.size() == 1)
        boxes[0][group.from[0]] = box[group.to[0]];
      else if (pick(box, group.to) != pick(whole, group.to))
        return std::nullopt;
    }
  }
  return boxes;
}

static Value buildSlice(TensorBuilder &b, Value value, const Box &box) {
  Dims sizes = llvm::map_to_vector(box, [](const Span &span) { return span.size; });
  auto moving = llvm::find_if(box, [](const Span &span) { return bool(span.index); });
  if (moving == box.end()) {
    Dims starts = llvm::map_to_vector(box, [](const Span &span) { return span.offset; });
    return b.sliceToShape(value, starts, b.getShape(sizes), Dims(box.size(), 1));
  }
  Value zero = b.scalar(getElementType(moving->index), 0);
  auto getStart = [&](const Span &span) { return span.index ? span.index : zero; };
  return b.dynamicSlice(value, llvm::map_to_vector(box, getStart), sizes);
}

static bool canNarrow(Operation *op) {
  return (isElementOp(op) ||
          isa<DotGeneralOp, ReduceOp, TransposeOp, BroadcastInDimOp, stablehlo::ReshapeOp>(op)) &&
         op->getNumResults() == 1 && isStatic(op->getResult(0)) &&
         llvm::all_of(op->getOperands(), isStatic) && op->getDiscardableAttrs().empty();
}

static void narrow(Operation *op) {
  Value result = op->getResult(0);
  std::optional<Box> box = getUsedBox(result);
  std::optional<SmallVector<Box>> boxes = box ? getOperandBoxes(op, *box) : std::nullopt;
  if (!boxes)
    return;
  SmallVector<Operation *> slices(op->getUsers());
  Operation *first =
      *llvm::min_element(slices, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  // A product would lose its round sizes to a trimmed border.
  if (2 * getType(first->getResult(0)).getNumElements() > getType(result).getNumElements())
    return;
  OpBuilder builder(op->getContext());
  op->moveBefore(first);
  TensorBuilder b(builder, op);
  for (auto [operand, part] : llvm::zip_equal(op->getOpOperands(), *boxes))
    operand.set(buildSlice(b, operand.get(), part));
  result.setType(first->getResult(0).getType());
  for (Operation *slice : slices) {
    slice->getResult(0).replaceAllUsesWith(result);
    slice->erase();
  }
}

namespace {
struct NarrowToSlicesPass : impl::NarrowToSlicesPassBase<NarrowToSlicesPass> {
  void runOnOperation() override {
    // Fusion already computes only the elements that are used, up to a product or a reduction.
    llvm::SetVector<Operation *> dear;
    getOperation().walk([&](Operation *op) {
      auto isDear = [&](Value operand) { return dear.contains(operand.getDefiningOp()); };
      if ((isa<DotGeneralOp, ReduceOp>(op) || llvm::any_of(op->getOperands(), isDear)) &&
          canNarrow(op))
        dear.insert(op);
    });
    for (Operation *op : llvm::reverse(dear))
      narrow(op);
  }
};
} // namespace

} // namespace tenon
