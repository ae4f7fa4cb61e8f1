#include "Dialect/Tenon/Tenon.h"
#include "Targets/Cpu/Foreign/Foreign.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace tenon;

/// Parallel ops do not nest, and their tasks cannot be handed every kind of vector.
static bool canRunInParallel(scf::ForallOp loop) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(loop.getRegion(), captured);
  return !loop->getParentOfType<scf::ForallOp>() && llvm::none_of(captured, [](Value value) {
    return isa<VectorType>(value.getType()) && !matchPattern(value, m_Constant());
  });
}

static void runInParallel(scf::ForallOp loop, RewriterBase &rewriter) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  SmallVector<Value> starts = loop.getLowerBound(b), steps = loop.getStep(b), trips;
  Value zero = arith::ConstantIndexOp::create(b, 0), count = arith::ConstantIndexOp::create(b, 1);
  for (auto [start, end, step] : llvm::zip_equal(starts, loop.getUpperBound(b), steps)) {
    Value span = b.createOrFold<arith::MaxSIOp>(b.createOrFold<arith::SubIOp>(end, start), zero);
    trips.push_back(b.createOrFold<arith::CeilDivUIOp>(span, step));
    count = b.createOrFold<arith::MulIOp>(count, trips.back());
  }

  auto parallel = ParallelOp::create(b, b.createOrFold<arith::IndexCastOp>(b.getI64Type(), count));
  Block *body = b.createBlock(&parallel.getRegion(), {}, b.getI64Type(), b.getLoc());
  Value rest = arith::IndexCastOp::create(b, b.getIndexType(), body->getArgument(0));
  SmallVector<Value> counters(trips.size());
  for (size_t i : llvm::reverse(llvm::seq(trips.size()))) {
    Value trip = arith::RemUIOp::create(b, rest, trips[i]);
    counters[i] = arith::AddIOp::create(b, starts[i], arith::MulIOp::create(b, trip, steps[i]));
    rest = arith::DivUIOp::create(b, rest, trips[i]);
  }
  rewriter.eraseOp(loop.getTerminator());
  rewriter.inlineBlockBefore(loop.getBody(), YieldOp::create(b, ValueRange()), counters);
  rewriter.eraseOp(loop);
}

LogicalResult tenon::lowerForalls(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  auto lower = [&](scf::ForallOp loop) -> WalkResult {
    if (!canRunInParallel(loop))
      return scf::forallToForLoop(rewriter, loop);
    runInParallel(loop, rewriter);
    return success();
  };
  return failure(function.walk(lower).wasInterrupted());
}
