#include "Core/Canonical/Patterns.h"
#include "Core/Ops/Builder.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

/// JAX writes a concatenate of more than 16 operands as a tree.
static LogicalResult flattenConcatenates(ConcatenateOp op, PatternRewriter &rewriter) {
  SmallVector<Value> inputs;
  for (Value input : op.getInputs()) {
    auto inner = input.getDefiningOp<ConcatenateOp>();
    if (inner && inner.getDimension() == op.getDimension() && inner->hasOneUse())
      llvm::append_range(inputs, inner.getInputs());
    else
      inputs.push_back(input);
  }
  if (llvm::equal(inputs, op.getInputs()))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op->setOperands(inputs); });
  return success();
}

/// Whether element ops compute `value` from slices of `tensor`, among other things.
static bool readsSlicesOf(Value value, Value tensor) {
  constexpr size_t kMaxOps = 128;
  SetVector<Value> values;
  values.insert(value);
  for (size_t i = 0; i < std::min(values.size(), kMaxOps); ++i) {
    Operation *op = values[i].getDefiningOp();
    if (isa_and_present<SliceOp>(op) && op->getOperand(0) == tensor)
      return true;
    if (op && (isElementOp(op) || isa<SliceOp, stablehlo::ReshapeOp>(op)))
      values.insert_range(op->getOperands());
  }
  return false;
}

/// An update that reads its own operand, as a stencil does, must be stored and then copied in. If
/// it covers most of the operand, one pass that also copies the rest moves less.
static LogicalResult frameInsteadOfUpdating(DynamicUpdateSliceOp op, PatternRewriter &rewriter) {
  Value operand = op.getOperand(), framed = op.getUpdate();
  if (!isStatic(operand) || !isStatic(framed) ||
      2 * getType(framed).getNumElements() <= getType(operand).getNumElements() ||
      !readsSlicesOf(framed, operand))
    return failure();
  ArrayRef<int64_t> shape = getSizes(operand);
  Dims starts, limits, strides(shape.size(), 1);
  for (auto [start, extent, size] :
       llvm::zip_equal(op.getStartIndices(), shape, getSizes(framed))) {
    std::optional<APInt> known = getSplatInteger(start);
    if (!known)
      return rewriter.notifyMatchFailure(op, "a start is not a constant");
    starts.push_back(std::clamp<int64_t>(toInt64(*known, getElementType(start)), 0, extent - size));
    limits.push_back(starts.back() + size);
  }
  TensorBuilder b(rewriter, op);
  for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
    SmallVector<Value> parts;
    auto keep = [&](int64_t begin, int64_t end) {
      starts[dim] = begin, limits[dim] = end;
      if (begin < end)
        parts.push_back(b.slice(operand, starts, limits, strides));
    };
    int64_t start = starts[dim], limit = limits[dim];
    keep(0, start);
    parts.push_back(framed);
    keep(limit, shape[dim]);
    starts[dim] = 0;
    framed = parts.size() == 1 ? framed : b.concatenate(parts, dim);
  }
  return replace(rewriter, op, framed);
}

namespace {
/// Where an element op on a concatenate is only taken apart again, applies it to the parts, which
/// then need never be joined.
struct HoistSlices : RewritePattern {
  explicit HoistSlices(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/0, context) {}

  /// The nearest concatenate that `op` reads through element ops which serve it alone.
  static ConcatenateOp findConcatenate(Operation *op) {
    constexpr size_t kMaxOps = 32;
    SmallVector<Operation *> ops = {op};
    for (size_t i = 0; i < std::min(ops.size(), kMaxOps); ++i)
      for (Value operand : ops[i]->getOperands()) {
        if (auto concatenate = operand.getDefiningOp<ConcatenateOp>())
          return concatenate;
        if (Operation *source = operand.getDefiningOp();
            source && isElementOp(source) && source->hasOneUse())
          ops.push_back(source);
      }
    return nullptr;
  }

  /// Whether each slice lies within one operand, and together they take no more than the whole.
  static bool undo(ArrayRef<SliceOp> slices, ConcatenateOp concatenate) {
    size_t dim = concatenate.getDimension();
    Dims ends;
    for (Value input : concatenate.getInputs())
      ends.push_back(getSizes(input)[dim] + (ends.empty() ? 0 : ends.back()));
    int64_t left = getType(concatenate).getNumElements();
    for (SliceOp slice : slices) {
      left -= getType(slice).getNumElements();
      const int64_t *end = llvm::upper_bound(ends, slice.getStartIndices()[dim]);
      if (left < 0 || end == ends.end() || slice.getLimitIndices()[dim] > *end)
        return false;
    }
    return true;
  }

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (!isElementOp(op) || !isStatic(op->getResult(0)) || op->use_empty())
      return failure();
    SmallVector<SliceOp> slices;
    for (Operation *user : op->getUsers()) {
      auto slice = dyn_cast<SliceOp>(user);
      if (!slice || slice->getBlock() != op->getBlock() || !isStatic(slice))
        return failure();
      slices.push_back(slice);
    }
    ConcatenateOp concatenate = findConcatenate(op);
    if (!concatenate || getSizes(concatenate) != getSizes(op->getResult(0)) ||
        !llvm::all_of(concatenate.getInputs(), isStatic) || !undo(slices, concatenate))
      return failure();
    for (SliceOp slice : slices) {
      TensorBuilder b(rewriter, slice);
      rewriter.replaceOp(slice,
                         b.reapply(op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                                     return b.slice(operand, slice.getStartIndices(),
                                                    slice.getLimitIndices(), slice.getStrides());
                                   })));
    }
    rewriter.eraseOp(op);
    return success();
  }
};
} // namespace

void populateConcatenatePatterns(RewritePatternSet &patterns) {
  patterns.add(flattenConcatenates).add(frameInsteadOfUpdating);
  patterns.add<HoistSlices>(patterns.getContext());
}

} // namespace tenon
