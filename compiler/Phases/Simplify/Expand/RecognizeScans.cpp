#include "Phases/Simplify/Expand/RecognizeScans.h"

#include "Core/Ops/Builder.h"
#include "Core/Ops/Reducers.h"
#include "Core/Ops/Steering.h"
#include "Phases/Simplify/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_RECOGNIZESCANSPASS
#include "Phases/Simplify/Passes.h.inc"

static bool isPositiveZero(Value value) {
  auto isPart = [](Attribute part) { return matchPattern(part, m_PosZeroFloat()); };
  Attribute splat = getSplat(value);
  if (auto complex = dyn_cast_if_present<ArrayAttr>(splat))
    return llvm::all_of(complex, isPart);
  return splat && isPart(splat);
}

/// A scan with `reducer`, which sees elements in ascending order in either direction.
static Value createScan(OpBuilder &builder, Operation *op, Region &reducer, Value input,
                        ScanAxis axis) {
  auto scan = ScanOp::create(builder, op->getLoc(), input.getType(), input, axis.dim, axis.reverse);
  if (Attribute mark = op->getDiscardableAttr(kUnfusedAttrName))
    scan->setDiscardableAttr(kUnfusedAttrName, mark);
  IRMapping values;
  Block &body = scan.getRegion().emplaceBlock();
  for (BlockArgument argument : reducer.getArguments())
    body.addArgument(argument.getType(), argument.getLoc());
  values.map(reducer.getArgument(0), body.getArgument(axis.reverse));
  values.map(reducer.getArgument(1), body.getArgument(!axis.reverse));
  for (Operation &inner : reducer.front())
    body.push_back(inner.clone(values));
  return scan;
}

Value buildFromScans(OpBuilder &builder, Operation *op, Region &reducer, Value input, Value init,
                     ScanAxis axis) {
  TensorBuilder b(builder, op);
  Operation *combiner = Reducer(reducer).getCombiner();
  // Adding +0 turns -0 into +0, and adding it again changes nothing.
  if (isa_and_present<AddOp>(combiner) && isPositiveZero(init))
    return createScan(builder, op, reducer,
                      b.apply<AddOp>(input, b.broadcast(init, getExtents(input))), axis);
  Value elements = createScan(builder, op, reducer, input, axis);
  if (combiner && isIdentity(combiner, init))
    return elements;

  // The rest of each window is padding, which a scan in the other direction combines.
  Extents shape = getExtents(input);
  Value padding =
      createScan(builder, op, reducer, b.broadcast(init, shape[axis.dim]), {0, !axis.reverse});
  padding = b.broadcast(padding, shape, axis.dim);
  if (axis.reverse)
    return b.map(reducer, {elements, padding}).front();
  return b.map(reducer, {padding, elements}).front();
}

/// Scans blocks of `input`, then their totals in the same way, and joins each block with the total
/// of those before it. The initial value of `op` is its reducer's identity.
static Value scanInBlocks(OpBuilder &builder, ReduceWindowOp op, Value input, int64_t dim) {
  // The steps of one scan, which bound the rounding error; the same on every machine.
  constexpr int64_t kBlock = 16;
  Dims sizes(getSizes(input));
  int64_t length = sizes[dim], blocks = llvm::divideCeilSigned(length, kBlock);
  if (blocks == 1)
    return createScan(builder, op, op.getBody(), input, {dim, false});
  auto pad = [&](Value value, int64_t before, int64_t after) -> Value {
    Dims none(sizes.size()), low = none, high = none, padded(getSizes(value));
    padded[dim] += (low[dim] = before) + (high[dim] = after);
    return PadOp::create(builder, op.getLoc(), getType(value).clone(padded), value,
                         op.getInitValues()[0], low, high, none);
  };
  TensorBuilder b(builder, op);
  Dims apart = sizes;
  apart[dim] = kBlock;
  apart.insert(apart.begin() + dim, blocks);
  Value own = b.reshape(pad(input, 0, blocks * kBlock - length), b.getShape(apart));
  own = createScan(builder, op, op.getBody(), own, {dim + 1, false});
  Value totals = scanInBlocks(builder, op, b.pickAlong(own, dim + 1, kBlock - 1), dim);
  Value earlier =
      b.broadcast(pad(totals, 1, -1), b.getShape(apart), getOtherDims(apart.size(), dim + 1));
  sizes[dim] = blocks * kBlock;
  return b.sliceAlong(b.reshape(b.map(op.getBody(), {earlier, own}).front(), b.getShape(sizes)),
                      dim, 0, length);
}

static void recognizeScan(RewriterBase &rewriter, ReduceWindowOp op) {
  if (op.getNumResults() != 1 || !isScalarRegion(op.getBody()))
    return;
  std::optional<ScanAxis> axis = matchCumulativeWindow(op);
  if (!axis)
    return;
  Value input = op.getInputs()[0];
  if (!isScannedInBlocks(op))
    return rewriter.replaceOp(
        op, buildFromScans(rewriter, op, op.getBody(), input, op.getInitValues()[0], *axis));
  rewriter.setInsertionPoint(op);
  auto orient = [&](Value value) -> Value {
    return axis->reverse
               ? ReverseOp::create(rewriter, op.getLoc(), value.getType(), value, axis->dim)
               : value;
  };
  rewriter.replaceOp(op, orient(scanInBlocks(rewriter, op, orient(input), axis->dim)));
}

namespace {
struct RecognizeScansPass : impl::RecognizeScansPassBase<RecognizeScansPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](ReduceWindowOp op) { recognizeScan(rewriter, op); });
  }
};
} // namespace

} // namespace tenon
