#include "Index/Reducers.h"
#include "Simplify/Builder.h"
#include "Simplify/Passes.h"
#include "Simplify/Scans.h"
#include "Support/Steering.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_RECOGNIZESCANSPASS
#include "Simplify/Passes.h.inc"

/// Matches windows that each cover one whole prefix, or one whole suffix, of a single dimension.
static std::optional<ScanAxis> matchCumulativeWindow(ReduceWindowOp op) {
  auto isOne = [](int64_t value) { return value == 1; };
  for (auto steps : {op.getWindowStrides(), op.getBaseDilations(), op.getWindowDilations()})
    if (steps && !llvm::all_of(*steps, isOne))
      return std::nullopt;
  if (!op.getPadding())
    return std::nullopt;

  auto padding = op.getPadding()->getValues<int64_t>();
  std::optional<ScanAxis> axis;
  for (auto [dim, window] : llvm::enumerate(op.getWindowDimensions())) {
    int64_t low = padding[2 * dim], high = padding[2 * dim + 1];
    if (window == 1 && low == 0 && high == 0)
      continue;
    if (axis || window != getSizes(op.getInputs()[0])[dim] || std::min(low, high) != 0 ||
        std::max(low, high) != window - 1)
      return std::nullopt;
    axis = {int64_t(dim), low == 0};
  }
  return axis;
}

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

static void recognizeScan(RewriterBase &rewriter, ReduceWindowOp op) {
  if (op.getNumResults() != 1 || !isScalarRegion(op.getBody()))
    return;
  if (std::optional<ScanAxis> axis = matchCumulativeWindow(op))
    rewriter.replaceOp(op, buildFromScans(rewriter, op, op.getBody(), op.getInputs()[0],
                                          op.getInitValues()[0], *axis));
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
