// Frameworks add and remove unit dimensions all the time: a batch of one, `keepdims`, one head per
// group. Without them a softmax is one chain of ops on one shape, and a product meets the transpose
// that feeds it.
#include "Core/Ops/Builder.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_DROPUNITDIMSPASS
#include "Phases/Simplify/Passes.h.inc"

using Values = SmallVector<Value>;

static Values squeezeAll(TensorBuilder &b, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return b.squeeze(value); });
}

static Value keepDims(TensorBuilder &b, Value value, ArrayRef<int64_t> dims) {
  return b.reshape(value, pick(getExtents(value), dims));
}

static Values squeeze(TensorBuilder &b, IotaOp op) {
  Dims wide = getWideDims(op.getResult()), dim = getPositions(op.getIotaDimension(), wide);
  if (dim.empty())
    return {};
  return {b.iota(pick(getExtents(op.getResult()), wide), getElementType(op.getResult()), dim[0])};
}

static Values squeeze(TensorBuilder &b, TransposeOp op) {
  return {b.transpose(b.squeeze(op.getOperand()),
                      getPositions(op.getPermutation(), getWideDims(op.getOperand())))};
}

static Values squeeze(TensorBuilder &b, SliceOp op) {
  Dims wide = getWideDims(op.getOperand());
  return {b.sliceToShape(b.squeeze(op.getOperand()), pick(op.getStartIndices(), wide),
                         pick(getExtents(op.getResult()), wide), pick(op.getStrides(), wide))};
}

static Values squeeze(TensorBuilder &b, PadOp op) {
  Dims dims;
  for (auto [dim, size] : llvm::enumerate(getSizes(op.getOperand())))
    if (size != 1 || op.getEdgePaddingLow()[dim] != 0 || op.getEdgePaddingHigh()[dim] != 0)
      dims.push_back(dim);
  return {b.rebuildPad(op, keepDims(b, op.getOperand(), dims), dims)};
}

static Values squeeze(TensorBuilder &b, ConcatenateOp op) {
  Dims wide = getWideDims(op.getResult()), dim = getPositions(op.getDimension(), wide);
  if (dim.empty() || ShapedType::isDynamic(getSizes(op.getResult())[op.getDimension()]))
    return {};
  Values pieces =
      llvm::map_to_vector(op.getInputs(), [&](Value in) { return keepDims(b, in, wide); });
  return {b.concatenate(pieces, dim[0])};
}

static Values squeeze(TensorBuilder &b, ReduceOp op) {
  Dims dims = getPositions(op.getDimensions(), getWideDims(op.getInputs()[0]));
  if (dims.empty())
    return {};
  return b.rebuildReduce(op, squeezeAll(b, op.getInputs()), dims);
}

static Values squeeze(TensorBuilder &b, DotGeneralOp op) {
  DotDims dims(op);
  for (auto [side, operand] : llvm::enumerate(op->getOperands())) {
    dims.batch[side] = getPositions(dims.batch[side], getWideDims(operand));
    dims.contracting[side] = getPositions(dims.contracting[side], getWideDims(operand));
  }
  if (dims.contracting[0].empty())
    return {};
  return {b.dot(b.squeeze(op.getLhs()), b.squeeze(op.getRhs()), dims,
                getElementType(op.getResult()), op.getPrecisionConfigAttr())};
}

static bool hasUnitDim(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && llvm::is_contained(type.getShape(), 1);
}

static void dropUnitDims(RewriterBase &rewriter, Operation *op) {
  TensorBuilder b(rewriter, op);
  Values results =
      isElementOp(op)
          ? Values{b.reapply(op, squeezeAll(b, op->getOperands()))}
          : llvm::TypeSwitch<Operation *, Values>(op)
                .Case<IotaOp, TransposeOp, SliceOp, PadOp, ConcatenateOp, ReduceOp, DotGeneralOp>(
                    [&](auto typed) { return squeeze(b, typed); })
                .Default([](Operation *) { return Values(); });
  if (results.empty())
    return;
  for (auto [result, original] : llvm::zip_equal(results, op->getResults()))
    result = b.reshape(result, getExtents(original));
  rewriter.replaceOp(op, results);
}

namespace {
struct DropUnitDimsPass : impl::DropUnitDimsPassBase<DropUnitDimsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    // A convolution needs its batch dimension, and what follows it fuses best on the same shape.
    DenseSet<Value> images;
    getOperation().walk([&](Operation *op) {
      bool readsImage =
          llvm::any_of(op->getOperands(), [&](Value in) { return images.contains(in); });
      if (isa<ConvolutionOp, ReduceWindowOp, SelectAndScatterOp>(op) ||
          (readsImage && (isElementOp(op) || isa<PadOp, SliceOp, ConcatenateOp>(op))))
        images.insert_range(op->getResults());
      else if (llvm::any_of(op->getOperands(), hasUnitDim) ||
               (isa<IotaOp>(op) && hasUnitDim(op->getResult(0))))
        dropUnitDims(rewriter, op);
    });
  }
};
} // namespace

} // namespace tenon
