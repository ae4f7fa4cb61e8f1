#include "Simplify/Builder.h"
#include "Simplify/Passes.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_RECOGNIZESCANSPASS
#include "Simplify/Passes.h.inc"

namespace {
struct ScanAxis {
  int64_t dim;
  bool reverse;
};
} // namespace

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

static void recognizeScan(RewriterBase &rewriter, ReduceWindowOp op) {
  Operation *reducer = getCommutativeReducer(op.getBody());
  std::optional<ScanAxis> axis = reducer ? matchCumulativeWindow(op) : std::nullopt;
  if (!axis || !isScalarRegion(op.getBody()))
    return;
  TensorBuilder b(rewriter, op);
  Value input = op.getInputs()[0], init = op.getInitValues()[0];
  // Adding +0 turns -0 into +0, and adding it again changes nothing.
  if (isa<AddOp>(reducer) && isPositiveZero(init))
    input = b.apply<AddOp>(input, b.broadcast(init, getExtents(input)));
  else if (!isIdentity(reducer, init))
    return;
  auto scan =
      ScanOp::create(rewriter, op.getLoc(), input.getType(), input, axis->dim, axis->reverse);
  scan.getRegion().takeBody(op.getBody());
  rewriter.replaceOp(op, scan);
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
